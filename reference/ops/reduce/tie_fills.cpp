#include <algorithm>
#include <cmath>

#include "core/float_math.hpp"
#include "reference/groups.hpp"
#include "reference/ops/reduce/fills.hpp"

// A narrow dst rounds most errors away. These fills put each result where a small one changes it.
namespace ulpgate {
namespace {

// One large term, three that bring the mean to just beyond its limit from a tie, and the rest just
// over half a step of an accumulator that is three bits short.
Recipe absorbed_near_tie(const FillPlan& plan, const Reduction& reduction) {
  Recipe recipe = absorbed_recipe(reduction);
  if (reduction.terms < 8) return recipe;
  recipe.pattern.offset = 8.25 * 0x1p-24 * absorbing_term;
  const auto n = static_cast<double>(reduction.terms);
  const double steps = std::min(n, static_cast<double>(plan.contract.longest_chain)) + 1;
  const double margin =
      1.125 * (steps * plan.contract.addition_error() + 2 * plan.contract.division_error());
  recipe.patch = [=, small = recipe.pattern.offset, grid = Grid(plan.graph.dst(plan.node).dtype)](
                     const View& src, Random random) {
    const Grid own(src.dtype);
    patch_groups(src, reduction.axes, [&](const View& members, int64_t group, int64_t first) {
      const double so_far = absorbing_term + (n - 4) * small;
      double below = grid.round(so_far * (1 + margin) / n);
      for (int64_t step = random.below(3, group); step >= 0; --step) below += grid.gap(below);
      const double tie = below + grid.gap(below) / 2;
      double rest = n * tie * (random.below(2, -1 - group) == 0 ? 1 - margin : 1 + margin) - so_far;
      members.set(first, absorbing_term);
      for (int64_t i = 1; i < 4; ++i) {
        const double part = std::floor(rest / own.gap(rest)) * own.gap(rest);
        members.set(first + i, part);
        rest -= part;
      }
    });
  };
  return recipe;
}

// Terms of c and c + 1, whose mean lies one term's share from c + 1/2. The ends are never zero.
Recipe whole_near_tie(const Reduction& reduction) {
  const int64_t n = reduction.terms;
  return {
      Pattern::constant(0), [=](const View& src, Random random) {
        patch_groups(src, reduction.axes, [&](const View& members, int64_t group, int64_t first) {
          const auto base = static_cast<double>(random.below(n <= 256 ? 4 : 2, group));
          const int64_t raised = random.below(2, -1 - group) == 0 ? n / 2 + 1 : (n - 1) / 2;
          StripOf<double> terms;
          for (int64_t done = 0; done < n; done += strip_length) {
            const int64_t count = std::min(strip_length, n - done);
            for (int64_t i = 0; i < count; ++i) {
              const int64_t place = done + i;
              terms[i] = base + (place < (raised + 1) / 2 || place >= n - raised / 2 ? 1 : 0);
            }
            members.write(first + done, count, terms.data());
          }
        });
      }};
}

}  // namespace

Recipe near_tie_recipe(const FillPlan& plan, const Reduction& reduction) {
  return is_coded_reduction(plan.graph, plan.node) ? whole_near_tie(reduction)
                                                   : absorbed_near_tie(plan, reduction);
}

}  // namespace ulpgate
