#include <cmath>

#include "core/float_math.hpp"
#include "reference/groups.hpp"
#include "reference/ops/doubles.hpp"
#include "reference/ops/norm/gradient/gradient.hpp"
#include "reference/witness.hpp"

// The terms of diff_dst are those of Absorbed. Each group of src has a mean of 0, which adds
// nothing to the limit, and one value at all of a sum's terms, so sum(dy * xhat) absorbs as
// sum(dy) does.
namespace ulpgate {
namespace {

constexpr int64_t most_terms = 32;

// The places of the terms that src and diff_dst agree on.
Absorbed run_of(int64_t n, int64_t group, Random shared) {
  // One place is kept for src to balance the others.
  Absorbed run(n, most_terms, shared.fork(group));
  if (run.count > 0) --run.count;
  return run;
}

Recipe gradient_recipe(const FillPlan& plan, const Dims& axes) {
  const Tensor& tensor = plan.graph.input(plan.node, "diff_dst");
  const int64_t n = count_along(tensor.dims, axes);
  const double small = has_f16(plan.graph) ? 0x1p-8 : 1;
  const auto patch = [=, large = small * Absorbed::ratio(plan.contract), shared = plan.random](
                         const View& view, Random) {
    patch_groups(view, axes, [&](const View& members, int64_t group, int64_t first) {
      const Absorbed run = run_of(n, group, shared);
      for (int64_t i = 0; i < run.count; ++i)
        members.set(first + run.place(i), run.sign() * run.boost * small * run.mantissa);
      if (run.cancels) members.set(first + n - 1, -large * run.mantissa);
      members.set(first, large * run.mantissa);
    });
  };
  return {.pattern = Pattern::constant(0), .patch = patch, .draws = Absorbed::draws(tensor, n)};
}

// Where src is 0, dst shows sum(g) alone. Where it balances the rest, dst shows sum(g * xhat).
Recipe balanced_source(const FillPlan& plan, const Dims& axes, int64_t n) {
  // The variance stays near 1.
  const double unit = binade(std::sqrt(static_cast<double>(n)) / 16);
  return {Pattern::constant(0), [=, shared = plan.random](const View& view, Random) {
            patch_groups(view, axes, [&](const View& members, int64_t group, int64_t first) {
              const Absorbed run = run_of(n, group, shared);
              members.set(first, unit);
              members.set(first + n - 1, unit);
              if (run.count == 0) return;
              for (int64_t i = 1; i < run.count; ++i) members.set(first + run.place(i), unit);
              members.set(first + run.place(run.count), -unit * static_cast<double>(run.count + 1));
            });
          }};
}

// Every group is the same: ones in its first half, and minus ones in its last.
Recipe repeated_source(const Dims& axes) {
  return {Pattern::constant(1), [=](const View& view, Random) {
            const int64_t extent = view.dims[axes.front()];
            if (extent == 1) return;
            set_all(view.sliced(axes.front(), extent / 2, extent - extent / 2), -1);
            if (extent % 2 == 1) set_all(view.sliced(axes.front(), extent / 2, 1), 0);
          }};
}

}  // namespace

void plan_absorbed_gradient(const FillPlan& plan, const Dims& axes,
                            const std::optional<Dims>& across) {
  const int64_t n = count_along(plan.graph.input(plan.node, "src").dims, axes);
  plan.replace("diff_dst", gradient_recipe(plan, across.value_or(axes)));
  plan.replace("src", across ? repeated_source(axes) : balanced_source(plan, axes, n));
  plan.replace("mean", {Pattern::constant(0)});
  for (const std::string_view role : {"scale", "mask", "var"})
    plan.replace(role, {Pattern::constant(1)});
}

}  // namespace ulpgate
