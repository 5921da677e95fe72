#include <algorithm>
#include <bit>
#include <cmath>

#include "reference/groups.hpp"
#include "reference/math/exp.hpp"
#include "reference/ops/doubles.hpp"
#include "reference/ops/softmax/gradient.hpp"
#include "reference/ops/sparse_fill.hpp"
#include "reference/witness.hpp"

namespace ulpgate {
namespace {

// Replaces values by their softmax.
void apply_softmax(const View& view, int64_t axis, bool is_log) {
  const Groups groups(view, {axis});
  const View walk = groups.framed(view);
  groups.for_each_bundle([&](const Bundle& bundle) {
    const std::vector<double> max = bundle.fold(
        walk, [](double x) { return x; }, [](double a, double b) { return larger(a, b); });
    const std::vector<Summary> sums = bundle.summarize(
        walk, [top = max.data()](double x, int64_t lane) { return portable_exp(x - top[lane]); });
    StripOf<double> offsets;
    // In f32, so that the last bit of the C library's log does not reach the values.
    for (int64_t lane = 0; lane < bundle.width; ++lane)
      offsets[lane] = static_cast<float>(std::log(sums[lane].sum));
    bundle.for_each_piece([&](int64_t first, int64_t count) {
      StripOf<double> y;
      walk.read(first, count, y.data());
      bundle.each(count, [&y, &offsets, top = max.data()](int64_t i, int64_t lane) {
        y[i] = y[i] - top[lane] - offsets[lane];
      });
      if (!is_log) simd_for(count, [&y](int64_t i) { y[i] = portable_exp(y[i]); });
      walk.write(first, count, y.data());
    });
  });
}

// n powers of two that sum to 1: `doubled` of them at the head, and the rest half their size.
struct Shares {
  double least;
  int64_t doubled;

  explicit Shares(int64_t n) {
    const auto whole = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(n)));
    least = 1 / static_cast<double>(whole);
    doubled = whole - n;
  }
};

Recipe shares_recipe(int64_t axis, const Shares& shares) {
  return {Pattern::constant(shares.least), [=](const View& view, Random) {
            if (shares.doubled > 0) set_all(view.sliced(axis, 0, shares.doubled), 2 * shares.least);
          }};
}

// Where diff_dst is zero, dst is the sum times a known factor. In f16 the terms are as small as
// leaves that product its precision, and the pair is as large as fits.
Recipe witness_recipe(const FillPlan& plan, int64_t axis, int64_t n, int64_t doubled) {
  // The doubled shares take one of the accumulator's bits.
  Witness witness(plan.contract, DType::f32, 2 * n);
  const double largest = info(plan.graph.input(plan.node, "diff_dst").dtype).max;
  if (has_f16(plan.graph)) witness.small = 0x1p-3;
  witness.pair = std::min(witness.pair * witness.small, binade(largest));
  witness.density = std::min(witness.density, 0.75);
  return {witness.pattern(), [=](const View& view, Random random) {
            if (n < 4) return;
            patch_groups(view, {axis}, [&](const View& members, int64_t group, int64_t first) {
              const auto [plus, minus] = pair_places(n, group, random);
              members.set(first + plus, witness.pair / (plus < doubled ? 2 : 1));
              members.set(first + minus, -witness.pair / (minus < doubled ? 2 : 1));
            });
          }};
}

}  // namespace

std::vector<std::string> SoftmaxGradient::standard_fills(const Graph& /*graph*/,
                                                         const Node& /*node*/) const {
  return {"normal", "witness", "sparse", "wide", "specials"};
}

// The pattern of fwd_dst stands for the forward pass's input.
double SoftmaxGradient::plan_fill(const FillPlan& plan) const {
  const int64_t axis = plan.node.attrs.integer("axis");
  const int64_t n = plan.graph.input(plan.node, "fwd_dst").dims[axis];
  const bool is_log = is_logsoftmax(plan.node);
  const Shares shares(n);
  if (Recipe* y = plan.free("fwd_dst"); y != nullptr && plan.fill != "constant") {
    if (plan.fill == "wide") y->pattern = Pattern::uniform(-90, 0);
    if (plan.fill == "near-overflow") y->pattern = Pattern::normal();
    y->patch = [=, specials = y->patch](const View& view, Random random) {
      apply_softmax(view, axis, is_log);
      if (specials) specials(view, random);
    };
    if (plan.fill == "witness" && !is_log) *y = shares_recipe(axis, shares);
  }
  if (Recipe* dy = plan.free("diff_dst")) {
    if (plan.fill == "witness") *dy = witness_recipe(plan, axis, n, is_log ? 0 : shares.doubled);
    if (plan.fill == "sparse") *dy = sparse_recipe({axis}, n);
    if (plan.fill == "near-overflow" && plan.target > 1) {
      const double summable = plan.contract.accumulator_max() / static_cast<double>(n);
      const double storable = info(plan.graph.input(plan.node, "diff_dst").dtype).max;
      const double size = std::min({summable, storable, 4 * plan.target}) / 16;
      dy->pattern = Pattern::normal(size, size);
    }
  }
  return plan.magnitude("diff_dst") / (is_log ? 1 : static_cast<double>(n));
}

}  // namespace ulpgate
