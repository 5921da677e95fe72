#include <algorithm>
#include <cmath>
#include <numeric>

#include "reference/comb.hpp"
#include "reference/groups.hpp"
#include "reference/ops/norm/norm.hpp"

namespace ulpgate {
namespace {

// A whole mean that leaves the sum exact and every value representable. Past 2^13 the limit, which
// grows with the mean, would hide more than the larger mean shows.
Recipe exact_sum_recipe(const FillPlan& plan, const NormShape& norm, int64_t n) {
  constexpr double outlier = 12;
  const double span = std::ldexp(0.5, plan.contract.accumulator_bits);
  const double representable =
      std::ldexp(1, info(plan.graph.input(plan.node, "src").dtype).precision);
  Pattern pattern = Pattern::integers(-1, 1);
  pattern.offset =
      std::floor(std::min({span / static_cast<double>(n), representable - outlier - 3, 8191.0}));
  if (n < 256) return {pattern};
  // Far from the mean, dst shows an error in the variance that the mean's own would hide.
  return {pattern, [=](const View& src, Random random) {
            norm.patch(src, [&](const View& members, int64_t group, int64_t first) {
              members.set(first + random.below(n, 2 * group), pattern.offset + outlier);
              members.set(first + random.below(n, 2 * group + 1), pattern.offset - outlier);
            });
          }};
}

double sum_of(const View& view, int64_t first, int64_t count) {
  StripOf<double> values;
  double sum = 0;
  for (int64_t done = 0; done < count; done += strip_length) {
    const int64_t length = std::min(strip_length, count - done);
    view.read(first + done, length, values.data());
    sum = std::reduce(values.begin(), values.begin() + length, sum);
  }
  return sum;
}

// Integers whose squares sum exactly, nudged until each group's mean is whole.
Recipe exact_moments_recipe(const FillPlan& plan, const NormShape& norm, int64_t n) {
  const double room = std::ldexp(0.5, plan.contract.accumulator_bits) / static_cast<double>(n);
  const int reach = static_cast<int>(std::clamp(std::sqrt(room) - 1, 1.0, 15.0));
  Pattern pattern = Pattern::integers(-reach, reach);
  const int64_t mean = info(plan.graph.input(plan.node, "src").dtype).lowest < 0 ? 1 : reach + 8;
  pattern.offset = static_cast<double>(mean);
  return {pattern, [=](const View& src, Random random) {
            norm.patch(src, [&](const View& members, int64_t group, int64_t first) {
              const auto excess = static_cast<int64_t>(sum_of(members, first, n)) - n * mean;
              const Random stream = random.fork(group);
              for (int64_t step = 0; step < std::abs(excess); ++step) {
                const int64_t place = first + stream.below(n, step);
                members.set(place, members.get(place) - (excess > 0 ? 1 : -1));
              }
            });
          }};
}

// The teeth are large enough for a variance near 1.
Recipe comb_recipe(const FillPlan& plan, const NormShape& norm, int64_t n) {
  // The channels of a group share its teeth.
  const int64_t teeth = ceil_div(128, norm.pool);
  const Comb comb(plan, "src", norm.axes, ceil_div(teeth, 2), teeth);
  const double size =
      std::sqrt(static_cast<double>(n) / static_cast<double>(comb.teeth() * norm.pool));
  return comb.recipe(0, [size](double uniform) {
    const double centred = uniform - 0.5;
    return size * (centred / 2 + std::copysign(1, centred));
  });
}

// The spread at which src's squares come near the accumulator's limit, and far past f16's.
double largest_spread(const FillPlan& plan, int64_t n) {
  const double summable = std::sqrt(plan.contract.accumulator_max()) / static_cast<double>(n + 8);
  return std::min(info(plan.graph.input(plan.node, "src").dtype).max, summable) / 8;
}

}  // namespace

std::vector<std::string> NormOp::standard_fills(const Graph& graph, const Node& node) const {
  const DType dtype = graph.input(node, "src").dtype;
  std::vector<std::string> fills{"varied", "near-eps", "near-overflow", "specials"};
  if (!info(dtype).is_float) fills = {"varied", "full-range"};
  // A float of one byte lacks the integers that the exact fills are made of.
  if (is_byte_float(dtype) || node.input("var")) return fills;
  fills.emplace(fills.begin() + 1, exact_moments_fill);
  if (!is_rms(node)) fills.emplace(fills.begin() + 1, exact_sum_fill);
  if (!info(dtype).is_float) return fills;
  fills.emplace_back("outliers");
  // In a shorter group, `exact-moments` shows a lost term.
  const Dims& dims = graph.input(node, "src").dims;
  const int64_t n = shape(dims, node).members(dims);
  if (n > 1024) fills.emplace_back("comb");
  // Just above a power of two, every term rounds down once a serial sum has outgrown their spread.
  if (n > 8 * Contract().longest_chain) fills.emplace_back("large-mean:mean=64.7:std=0.2");
  return fills;
}

// A norm leaves the direction of each group as it is, and its scale gives the size.
std::optional<Preimage> NormOp::preimage(const Reach& reach) const {
  if (!reach.can_set("src") || reach.node.input("var")) return std::nullopt;
  return Preimage{.write =
                      [](const View& wanted, const Preimage::Claim& claim) {
                        const double rms = std::sqrt(summary_of(wanted).squares /
                                                     static_cast<double>(wanted.count()));
                        claim("shift");
                        const std::optional<View> scale = claim("scale");
                        if (scale) set_all(*scale, rms);
                        if (scale && rms == 0) return;
                        if (const auto src = claim("src")) copy(wanted, *src);
                      },
                  .is_exact = false};
}

bool NormOp::can_be_exact(std::string_view role, std::string_view fill) const {
  return role == "dst" || fill == exact_moments_fill || (role == "mean" && fill == exact_sum_fill);
}

double NormOp::plan_fill(const FillPlan& plan) const {
  const Dims& dims = plan.graph.input(plan.node, "src").dims;
  const NormShape norm = shape(dims, plan.node);
  const int64_t n = norm.members(dims);
  const DTypeInfo& type = info(plan.graph.input(plan.node, "src").dtype);
  const double integer_spread = std::min(type.max - type.lowest, 4096.0) / 12;
  if (Recipe* src = plan.free("src")) {
    Pattern varied = type.is_float ? Pattern::normal()
                                   : Pattern::normal(integer_spread,
                                                     std::floor((type.lowest + type.max + 1) / 2));
    varied.varied_by = ~axis_set(norm.axes);
    if (plan.fill == "near-eps")
      varied.scale = std::sqrt(std::max(plan.node.attrs.real("eps"), 1e-12));
    if (plan.fill == "near-overflow" && plan.target > 1) varied.scale = largest_spread(plan, n);
    if (plan.fill == "varied" || plan.fill == "near-eps" || plan.fill == "near-overflow")
      *src = {varied};
    if (plan.fill == exact_sum_fill) *src = exact_sum_recipe(plan, norm, n);
    if (plan.fill == exact_moments_fill) *src = exact_moments_recipe(plan, norm, n);
    if (plan.fill == "comb") *src = comb_recipe(plan, norm, n);
  }
  if (plan.fill == "constant") return 1;

  // The other inputs stay ordinary, so that they neither hide nor overflow what src is there to
  // show.
  const auto replace = [&](std::string_view role, const Pattern& pattern) {
    plan.replace(role, {pattern});
  };
  const double size = type.is_float ? std::min(plan.magnitude("src"),
                                               std::sqrt(plan.contract.accumulator_max()) / 4)
                                    : 4 * integer_spread;
  // An integer dst shows little of a value near 1.
  const DTypeInfo& result = info(plan.graph.dst(plan.node).dtype);
  const double gain = result.is_float ? 1 : std::min(result.max, 256.0) / 4;
  const Pattern near_gain = Pattern::uniform(0.5 * gain, 1.5 * gain);
  replace("scale", plan.graph.nodes.size() > 4 ? near_gain : near_gain.with_random_sign());
  replace("shift", Pattern::normal(0.25 * gain));
  replace("mean", Pattern::normal(size / 2));
  replace("var", Pattern::uniform(size * size / 4, size * size * 2));
  return 1;
}

}  // namespace ulpgate
