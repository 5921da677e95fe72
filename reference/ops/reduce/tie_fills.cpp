#include <algorithm>
#include <array>
#include <cmath>

#include "core/float_math.hpp"
#include "reference/coded_fill.hpp"
#include "reference/groups.hpp"
#include "reference/ops/reduce/fills.hpp"

// A narrow dst rounds most errors away. These fills put each result where a small one changes it.
namespace ulpgate {
namespace {

// The relative limit of a mean whose terms have one sign.
double mean_error(const FillPlan& plan, const Reduction& reduction) {
  const auto steps =
      static_cast<double>(std::min(reduction.terms, plan.contract.longest_chain) + 1);
  return steps * plan.contract.addition_error() + 2 * plan.contract.division_error();
}

// One large term, three that bring the mean to just beyond its limit from a tie, and the rest just
// over half a step of an accumulator that is three bits short.
Recipe absorbed_near_tie(const FillPlan& plan, const Reduction& reduction) {
  Recipe recipe = absorbed_recipe(reduction);
  if (reduction.terms < 8) return recipe;
  recipe.pattern.offset = 8.25 * 0x1p-24 * absorbing_term;
  const auto n = static_cast<double>(reduction.terms);
  const double margin = 1.125 * mean_error(plan, reduction);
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

// Up to this many units, src holds every whole number of them.
double most_units(const CodedInput& src, double unit) {
  const double exact = src.type().is_float ? std::ldexp(1, src.type().precision) : infinity;
  return std::min({src.high() / unit, exact, 0x1p14});
}

double random_sign(bool is_signed, Random stream) {
  return is_signed && stream.below(2, -1) == 0 ? -1 : 1;
}

}  // namespace

// Equal terms, whose mean lies half of one's share above a tie, as far below it, or on it. Each
// group lies above in one of two draws. Where the limit is wider than that share, there are fewer
// and larger terms.
Recipe beside_tie_recipe(const FillPlan& plan, const Reduction& reduction) {
  const CodedInput src(plan, "src");
  const Grid grid(plan.graph.dst(plan.node).dtype);
  const auto n = static_cast<double>(reduction.terms);
  const double top = most_units(src, 1);
  const double resolved = is_whole_reduction(plan.graph, plan.node)
                              ? n
                              : std::clamp(std::floor(0.4 / mean_error(plan, reduction)), 1.0, n);
  const double highest = std::min(std::min(top - 1, 0x1p23 / resolved) * resolved / n, grid.max);
  const auto patch = [=, draw = plan.draw, is_signed = src.is_signed() && grid.lowest < 0](
                         const View& view, Random random) {
    patch_groups(view, reduction.axes, [&](const View& members, int64_t group, int64_t first) {
      const Random stream = random.fork(group);
      const double above =
          std::max(grid.round(highest * (1 - stream.bits(0) * 0x1p-33)), grid.gap(0));
      const double tie = n * (above - grid.gap(above * (1 - 0x1p-30)) / 2);
      const double used = std::clamp(std::ceil(tie / top), resolved, n);
      const double share = std::max(tie / used / 2, 1.0);
      const std::array totals{std::floor(tie + share), std::ceil(tie - share),
                              std::floor(tie + share), std::ceil(tie)};
      const Spread spread{std::min(totals.at((group + draw) % 4), used * top), used,
                          random_sign(is_signed, stream), (stream.bits(2) % 1023 + 1) / 1024.0};
      spread.write(members, first, reduction.terms);
    });
  };
  return {
      .pattern = Pattern::constant(0),
      .patch = patch,
      .draws = std::max<int64_t>(draws_for(std::lround(64 * n / resolved), plan, reduction), 2)};
}

bool needs_halfway(const Graph& graph, const Node& node) {
  const Reduction reduction(graph, node);
  const DTypeInfo& src = info(graph.input(node, "src").dtype);
  const DTypeInfo& dst = info(graph.dst(node).dtype);
  if (reduction.kind == Reduction::Kind::sum) return dst.is_float ? dst.bytes < 4 : src.is_float;
  // The other terms are zeros, which a minimum must lie below.
  const bool can_win = reduction.kind == Reduction::Kind::max ||
                       (reduction.kind == Reduction::Kind::min && dst.lowest < 0);
  return can_win && src.is_float && (!dst.is_float || dst.precision < src.precision);
}

// An odd number of units, which are halves for an integer dst, and otherwise one bit too many.
Recipe halfway_recipe(const FillPlan& plan, const Reduction& reduction) {
  const CodedInput src(plan, "src");
  const DTypeInfo& dst = info(plan.graph.dst(plan.node).dtype);
  const double unit = dst.is_float ? 1 : 0.5;
  const double top = most_units(src, unit);
  const int64_t choices = dst.is_float ? int64_t{1} << (dst.precision - 1) : 6;
  const auto patch = [=, least = dst.is_float ? 2 * choices : 0,
                      is_signed = src.is_signed() && dst.lowest < 0](const View& view,
                                                                     Random random) {
    patch_groups(view, reduction.axes, [&](const View& members, int64_t group, int64_t first) {
      const Random stream = random.fork(group);
      const auto total =
          static_cast<double>(least + 2 * stream.below(std::min<int64_t>(choices, 8), 0) + 1);
      const double used = std::min(std::ceil(total / top), static_cast<double>(reduction.terms));
      const double sign = reduction.kind == Reduction::Kind::min
                              ? -1
                              : random_sign(is_signed && !reduction.compares(), stream);
      Spread{std::min(total, used * top), used, unit * sign}.write(members, first, reduction.terms);
    });
  };
  return {.pattern = Pattern::constant(0), .patch = patch, .draws = draws_for(32, plan, reduction)};
}

Recipe near_tie_recipe(const FillPlan& plan, const Reduction& reduction) {
  return is_coded_reduction(plan.graph, plan.node) ? whole_near_tie(reduction)
                                                   : absorbed_near_tie(plan, reduction);
}

}  // namespace ulpgate
