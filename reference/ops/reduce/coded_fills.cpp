#include <algorithm>
#include <cmath>

#include "core/float_math.hpp"
#include "reference/coded_fill.hpp"
#include "reference/groups.hpp"
#include "reference/ops/reduce/fills.hpp"
#include "reference/witness.hpp"

namespace ulpgate {
namespace {

using Kind = Reduction::Kind;

// Puts `value(stream)` at one place in each group: the head, the tail or anywhere.
template <class Value>
std::function<void(const View&, Random)> once_per_group(const Reduction& reduction, Value value) {
  return [=](const View& src, Random random) {
    patch_groups(src, reduction.axes, [&](const View& members, int64_t group, int64_t first) {
      const Random stream = random.fork(group);
      members.set(first + lone_place(reduction.terms, 3, stream), value(stream));
    });
  };
}

// As many terms of +-1 as dst can tell apart, and a cancelling pair at the end of src's range.
Recipe witness_recipe(const FillPlan& plan, const Reduction& reduction, const CodedInput& src) {
  const Window window(plan);
  const DTypeInfo& dst = info(plan.graph.dst(plan.node).dtype);
  const bool cancels = src.is_signed() && reduction.kind != Kind::norm;
  const double resolved = dst.is_float ? std::ldexp(0.5, dst.precision) : window.max / 2;
  const double shown = std::min(resolved, 0x1p20);
  const double unit = src.type().is_float && dst.is_float
                          ? std::max({src.type().min_normal, dst.min_normal, 0x1p-7})
                          : 1;
  Pattern small = Pattern::constant(unit);
  small.random_sign = src.is_signed();
  small.density =
      std::min(1.0, (cancels ? shown * shown : shown) / static_cast<double>(reduction.terms));
  const int span_bits = reduction.kind == Kind::sum ? plan.contract.accumulator_bits - 2 : 7;
  double pair =
      std::min(src.type().is_float ? binade(src.top()) : src.top(), std::ldexp(unit, span_bits));
  if (reduction.kind == Kind::sum && src.codes().dtype == DType::s32) pair = 0x1p29;
  const auto patch = [=, n = reduction.terms](const View& view, Random random) {
    patch_groups(view, reduction.axes, [&](const View& members, int64_t group, int64_t first) {
      for (const int64_t end : {first, first + n - 1}) {
        if (small.density < 1) members.set(end, unit);
      }
      if (cancels && n >= 3) set_pair(members, group, first, n, pair, random);
    });
  };
  // Enough for each place to hold a term several times.
  return {.pattern = small,
          .patch = patch,
          .draws = draws_for(std::lround(8 / small.density), plan, reduction)};
}

// A result that saturates hides most of its sum. But an accumulator that wraps turns a sum just
// past the largest power of two into a small one, or one of the other sign. And one that saturates
// is left short by a long run that a second run takes away again.
Recipe overshoot_recipe(const FillPlan& plan, const Reduction& reduction, const CodedInput& src) {
  const int64_t n = reduction.terms;
  const double top = std::clamp(std::floor(0x1p30 / static_cast<double>(n)), 1.0, src.type().max);
  const double power = binade(std::max(top * static_cast<double>(n) - 5, 1.0));
  const auto patch = [=, is_signed = src.is_signed()](const View& view, Random random) {
    patch_groups(view, reduction.axes, [&](const View& members, int64_t group, int64_t first) {
      const Random stream = random.fork(group);
      const double sign = is_signed && stream.below(2, 0) == 0 ? -1 : 1;
      const auto rest = static_cast<double>(1 + stream.below(5, 1));
      if (!is_signed || n < 2 || stream.below(2, 2) == 0) {
        return Spread{power + rest, static_cast<double>(n), sign}.write(members, first, n);
      }
      const int64_t run = n / 2;
      const auto used = static_cast<double>(run);
      Spread{top * used - (sign < 0 ? rest : 0), used, sign}.write(members, first, run);
      Spread{top * used - (sign > 0 ? rest : 0), used, -sign}.write(members, first + n - run, run);
    });
  };
  return {.pattern = Pattern::constant(0), .patch = patch, .draws = draws_for(32, plan, reduction)};
}

// One term, of any size that both types have.
Recipe single_recipe(const FillPlan& plan, const Reduction& reduction, const CodedInput& src) {
  const double most = std::min({src.high(), 2 * Window(plan).max, 0x1p14});
  if (!src.type().is_float) {
    const double least = std::max(src.low(), -most);
    return {Pattern::constant(0), once_per_group(reduction, [=](Random stream) {
              return least + static_cast<double>(stream.below(std::lround(most - least) + 1, 2));
            })};
  }
  const double least = std::max({src.type().least, Window(plan).step, 0x1p-14});
  return single_term_recipe(reduction.axes, reduction.terms, src.type().precision,
                            std::ilogb(std::min(least, most / 2)), std::ilogb(most / 2));
}

// The peak is beyond all other terms, and a start value of 0, or of the other end, beats it.
Recipe one_sided_recipe(const Reduction& reduction, const CodedInput& src) {
  const double top = std::min(src.top(), 120.0);
  const bool is_max = reduction.kind == Kind::max;
  // Unsigned values lie above zero, so there a maximum's peak is the largest in size.
  const bool is_large = is_max && !src.is_signed();
  const double unit = is_max && src.is_signed() ? -top : top;
  const double body = is_large ? 0.125 : 0.625;
  const double peak = is_large ? 0.625 : 0.125;
  return {Pattern::uniform(unit * body, unit * (body + 0.375)),
          once_per_group(reduction, [=](Random stream) {
            return unit * (peak + 0.375 * 0x1p-32 * stream.bits(2));
          })};
}

// Ones, and a few small factors whose product every type holds.
Recipe factors_recipe(const Reduction& reduction, const CodedInput& src) {
  Pattern ones = Pattern::constant(1);
  ones.random_sign = src.is_signed();
  return {ones, [=](const View& view, Random random) {
            for (const int64_t round : {0, 1, 2}) {
              once_per_group(reduction, [](Random stream) {
                return static_cast<double>(2 + stream.below(2, 2));
              })(view, random.fork(round));
            }
          }};
}

}  // namespace

bool is_coded_reduction(const Graph& graph, const Node& node) {
  return !is_wide_float(graph.input(node, "src").dtype) || !is_wide_float(graph.dst(node).dtype);
}

std::vector<std::string> coded_reduce_fills(const Graph& graph, const Node& node) {
  const Reduction reduction(graph, node);
  const DTypeInfo& src = info(graph.input(node, "src").dtype);
  std::vector<std::string> fills{"witness", "single"};
  if (reduction.kind == Kind::product) fills = {"factors"};
  if (reduction.compares()) fills = {"one-sided"};
  // Among many zeros, a lone term's share rounds away.
  if (reduction.kind == Kind::mean && !is_wide_float(graph.dst(node).dtype)) fills = {"beside-tie"};
  if (needs_halfway(graph, node)) fills.emplace_back("halfway");
  // Any other result shows as much on `one-signed`, once its terms reach past 16 bits.
  const bool saturates = reduction.kind == Kind::sum && info(graph.dst(node).dtype).bytes == 1;
  const bool adds = reduction.kind == Kind::sum || reduction.kind == Kind::mean;
  const double reach = src.max * static_cast<double>(reduction.terms);
  if (adds && !src.is_float && reach > 0x1p15 && (saturates || reach < 0x1p16))
    fills.emplace_back("overshoot");
  if (reduction.kind != Kind::product) fills.emplace_back(src.is_float ? "uniform" : "one-signed");
  if (reduction.kind != Kind::product && src.bytes == 1) fills.emplace_back("full-range");
  if (src.has_nan) fills.emplace_back("specials");
  return fills;
}

std::optional<Recipe> coded_reduce_recipe(const FillPlan& plan, const Reduction& reduction) {
  const CodedInput src(plan, "src");
  if (plan.fill == "one-signed") {
    const auto terms = static_cast<double>(std::max<int64_t>(reduction.terms, 1));
    const auto top =
        static_cast<int>(std::clamp(0x1p30 / terms, 1.0, std::min(src.high(), 0x1p14)));
    return Recipe{Pattern::integers(top / 2, top)};
  }
  if (plan.fill == "overshoot") return overshoot_recipe(plan, reduction, src);
  if (!is_coded_reduction(plan.graph, plan.node)) return std::nullopt;
  if (plan.fill == "witness") return witness_recipe(plan, reduction, src);
  if (plan.fill == "single") return single_recipe(plan, reduction, src);
  if (plan.fill == "one-sided") return one_sided_recipe(reduction, src);
  if (plan.fill == "factors") return factors_recipe(reduction, src);
  return std::nullopt;
}

}  // namespace ulpgate
