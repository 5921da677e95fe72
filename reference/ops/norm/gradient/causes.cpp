#include <fmt/core.h>

#include <cmath>

#include "core/float_math.hpp"
#include "reference/ops/norm/gradient/gradient.hpp"
#include "reference/witness.hpp"

namespace ulpgate {
namespace {

// The gradient of a norm, with each step that a kernel may get wrong.
struct Steps {
  Miscount miscount = {};  // In the sums of `miscounted` terms
  int64_t miscounted = 0;
  int64_t extra_count = 0;  // Added to the n by which the sums are divided
  double absorbed = 0;      // Terms below this share of the largest are lost
  double level = 1;         // The weight of sum(g) / n
  double slope = 1;         // The weight of xhat * sum(g * xhat) / n
  bool always_corrects = false;
  bool scales_after_sums = false;
  bool masks_sums = true;
  bool normalises_diff_scale = true;
  double eps_inside = 1;
  double eps_outside = 0;
  DType normalised_type = DType::f64;
};

// The elements that differ from one only along some axes.
class Line {
 public:
  Line(const NormGradientOp& op, const Context& context, const Node& node, const Steps& steps,
       const Dims& axes, const Dims& at) {
    const Dims& dims = context.view(node, "src").dims;
    const auto read = [&](std::string_view role, double absent) {
      if (!node.input(role)) return std::vector(count_along(dims, axes), absent);
      return values_of(group_at(op.aligned(role, context.view(node, role), dims, node), axes, at));
    };
    const std::vector<double> mean = read("mean", 0);
    const double eps = eps_of(node);
    dy = read("diff_dst", 0);
    mask = read("mask", 1);
    scale = read("scale", 1);
    xhat = read("src", 0);
    factor = read("var", 0);
    for (size_t i = 0; i < xhat.size(); ++i) {
      factor[i] = 1 / (std::sqrt(factor[i] + steps.eps_inside * eps) + steps.eps_outside * eps);
      xhat[i] = round_to(steps.normalised_type, (xhat[i] - mean[i]) * factor[i]);
    }
  }

  // Of dy * weight(i).
  template <class Weight>
  double sum(const Steps& steps, const Weight& weight) const {
    std::vector<double> terms(dy.size());
    for (size_t i = 0; i < terms.size(); ++i)
      terms[i] = mask[i] != 0 || !steps.masks_sums ? dy[i] * weight(i) : 0;
    double largest = 0;
    for (const double term : terms) largest = larger(std::abs(term), largest);
    for (double& term : terms) term = std::abs(term) < steps.absorbed * largest ? 0 : term;
    return (std::ssize(terms) == steps.miscounted ? steps.miscount : Miscount()).sum(terms);
  }

  std::vector<double> dy, mask, scale, xhat, factor;
};

double predict(const NormGradientOp& op, const Context& context, const Node& node,
               const Steps& steps, std::string_view role, int64_t index) {
  const Dims& dims = context.view(node, "src").dims;
  const Dims own = op.axes_of(role, dims, node);
  const Dims coordinates = coordinates_of(index, permute(dims, own));
  Dims at(dims.size());
  for (size_t i = 0; i < own.size(); ++i) at[own[i]] = coordinates[i];

  if (role == "diff_scale" || role == "diff_shift") {
    const Line line(op, context, node, steps, op.parameter_axes(dims, node), at);
    return line.sum(steps, [&](size_t i) {
      if (role == "diff_shift") return 1.0;
      return steps.normalises_diff_scale ? line.xhat[i] : line.xhat[i] / line.factor[i];
    });
  }
  const Line here(op, context, node, steps, {}, at);
  const double dy = here.mask[0] != 0 ? here.dy[0] : 0;
  if (role == "diff_src1") return dy;
  const double g = dy * here.scale[0];
  if (has_global_stats(node) && !steps.always_corrects) return g * here.factor[0];

  const Line line(op, context, node, steps, op.group_axes(dims, node), at);
  const auto scale = [&](size_t i) {
    return steps.scales_after_sums ? here.scale[0] : line.scale[i];
  };
  const double level = line.sum(steps, scale) * (is_rms(node) ? 1 - steps.level : steps.level);
  const double slope = line.sum(steps, [&](size_t i) { return scale(i) * line.xhat[i]; });
  const auto n = static_cast<double>(std::ssize(line.dy) + steps.extra_count);
  return (g - (level + steps.slope * slope * here.xhat[0]) / n) * here.factor[0];
}

Predict predictor(const NormGradientOp& op, const Context& context, const Node& node,
                  const Steps& steps) {
  return [&op, &context, &node, steps](std::string_view role, int64_t index) {
    return Prediction{predict(op, context, node, steps, role, index)};
  };
}

// Such an accumulator errs by up to the size of each term that it cannot hold, either way.
Hypothesis short_accumulator(const NormGradientOp& op, const Context& context, const Node& node) {
  const double ratio = Absorbed::ratio(context.contract) / Absorbed::most_boost;
  return {{"narrow-accumulator",
           fmt::format("a sum does not hold the terms below 2^-{} times its largest",
                       std::ilogb(ratio))},
          [&op, &context, &node, ratio](std::string_view role, int64_t index) {
            const double whole = predict(op, context, node, {}, role, index);
            const double loss =
                predict(op, context, node, {.absorbed = 1.5 / ratio}, role, index) - whole;
            return Prediction{whole, is_finite(loss) ? 1.25 * std::abs(loss) : 0};
          }};
}

}  // namespace

std::vector<Hypothesis> NormGradientOp::hypotheses(const Context& context, const Node& node) const {
  const Dims& dims = context.graph.dst(node).dims;
  const int64_t n = count_along(dims, group_axes(dims, node));
  std::vector<Hypothesis> list;
  const auto add = [&](const char* code, const std::string& words, const Steps& steps) {
    list.push_back({{code, words}, predictor(*this, context, node, steps)});
  };
  if (has_global_stats(node)) {
    add("attribute-ignored", "a gradient flows through the statistics, though they are global",
        {.always_corrects = true});
  } else {
    if (is_rms(node)) {
      add("attribute-ignored", "an RMS norm subtracts the mean of the gradient", {.level = 0});
    } else {
      add("missing-term", "the gradient through the mean, sum(g) / n, is missing", {.level = 0});
    }
    add("missing-term", "the gradient through the variance, xhat * sum(g * xhat) / n, is missing",
        {.slope = 0});
    add("missing-term", "no gradient flows through the statistics, as if they were global",
        {.level = is_rms(node) ? 1.0 : 0.0, .slope = 0});
    add("n-minus-1", "the sums are divided by n - 1", {.extra_count = -1});
    add("input-ignored", "the sums leave out the scale", {.scales_after_sums = true});
    add("lost-term", "the last term of each group is missing",
        {.miscount = {n - 1, n, 0}, .miscounted = n});
    for (const int64_t width : vector_widths) {
      add("padding-counted",
          fmt::format("sums of {} terms are divided by {}", n, round_up(n, width)),
          {.extra_count = round_up(n, width) - n});
    }
  }
  add("misplaced-eps", "eps is not added", {.eps_inside = 0});
  add("misplaced-eps", "eps is added outside the root", {.eps_inside = 0, .eps_outside = 1});
  add("input-ignored", "the sums leave out the mask", {.masks_sums = false});
  add("missing-term", "diff_scale lacks the factor 1/sqrt(var + eps)",
      {.normalises_diff_scale = false});
  for (const DType dtype : {DType::bf16, DType::f16}) {
    add("narrow-intermediate",
        fmt::format("the normalised value is rounded to {}", to_string(dtype)),
        {.normalised_type = dtype});
  }
  list.push_back(short_accumulator(*this, context, node));
  return list;
}

// diff_shift shows a sum as it is. A mask of zeros would hide it.
std::optional<SumRig> NormGradientOp::sum_rig(const Graph& graph, const Node& node) const {
  if (has_global_stats(node) && !has_parameter_gradients(node)) return std::nullopt;
  const Dims& dims = graph.dst(node).dims;
  const Dims axes =
      has_parameter_gradients(node) ? parameter_axes(dims, node) : group_axes(dims, node);
  const int64_t n = count_along(dims, axes);
  return SumRig{
      .operands = {{"diff_dst", axes}},
      .terms = n,
      .result = node.output("diff_shift") && !node.input("mask") ? "diff_shift" : "",
      .miscounted = [this, n](const Context& context, const Node& own, Miscount miscount) {
        return predictor(*this, context, own, {.miscount = miscount, .miscounted = n});
      }};
}

}  // namespace ulpgate
