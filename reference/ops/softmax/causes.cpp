#include <fmt/core.h>

#include <algorithm>

#include "core/float_math.hpp"
#include "reference/ops/causes.hpp"
#include "reference/ops/softmax/softmax.hpp"

namespace ulpgate {
namespace {

// A softmax, with each step that a kernel may get wrong.
struct Steps {
  int64_t axis;
  bool subtracts_max = true;
  DType powers = DType::f64;
  Miscount miscount = {};
  int64_t padding = 0;  // Zeros that join the row
  bool logs_quotient = false;
  bool adds_max_back = false;
  int reciprocal_bits = 0;
  bool ignores_inf_as_zero = false;
  bool fits_factor = false;  // The row's factor is whatever its largest result shows
};

Prediction predict(const Context& context, const Node& node, const Steps& steps, int64_t index) {
  const View& src = context.view(node, "src");
  const Dims at = coordinates_of(index, src.dims);
  std::vector<double> powers = values_of(group_at(src, {steps.axis}, at));
  // A NaN spoils the max, and so the whole row, even where the sum leaves it out.
  const auto is_below = [](double a, double b) { return !std::isnan(a) && !(a >= b); };
  const int64_t peak = std::ranges::max_element(powers, is_below) - powers.begin();
  if (powers[peak] == -infinity && node.attrs.flag("inf_as_zero") && !steps.ignores_inf_as_zero)
    return {0};
  const double max = steps.subtracts_max ? powers[peak] : 0;
  for (double& power : powers) power = round_to(steps.powers, std::exp(power - max));
  double sum = steps.miscount.sum(powers);
  if (steps.padding > 0) sum += static_cast<double>(steps.padding) * std::exp(-max);
  if (steps.powers != DType::f64) sum = round_to(DType::f32, sum);

  const double x = src.get(index);
  const double power = powers[at[steps.axis]];
  if (is_logsoftmax(node)) {
    if (steps.logs_quotient) return {std::log(round_to(DType::f32, power / sum))};
    return {steps.adds_max_back ? x - round_to(DType::f32, max + std::log(sum))
                                : x - max - std::log(sum)};
  }
  if (steps.reciprocal_bits > 0) return {divide_by_reciprocal(power, sum, steps.reciprocal_bits)};
  if (!steps.fits_factor) return {power / sum};
  const double factor = group_at(context.views[node.dst()], {steps.axis}, at).get(peak);
  return {std::abs(factor * sum - 1) < 0x1p-7 ? power * factor : power / sum};
}

Predict predictor(const Context& context, const Node& node, const Steps& steps) {
  return [&context, &node, steps](std::string_view role, int64_t index) {
    // No claim is made about `stats`.
    return role == "dst" ? predict(context, node, steps, index) : Prediction{0, infinity};
  };
}

}  // namespace

std::vector<Hypothesis> softmax_hypotheses(const Context& context, const Node& node) {
  const Tensor& dst = context.graph.dst(node);
  const int64_t axis = node.attrs.integer("axis");
  std::vector<Hypothesis> list = reciprocal_hypotheses("sum", [&](int bits) {
    return predictor(context, node, {.axis = axis, .reciprocal_bits = bits});
  });
  const auto add = [&](const char* code, const std::string& words, const Steps& steps) {
    list.push_back({{code, words}, predictor(context, node, steps)});
  };
  for (const int64_t width : vector_widths) {
    const int64_t padded = round_up(dst.dims[axis], width);
    add("padding-counted", fmt::format("zeros that pad a row to {} join the sum", padded),
        {.axis = axis, .padding = padded - dst.dims[axis]});
  }
  add("overflow", "the max is not subtracted, so exp leaves the range of f32",
      {.axis = axis, .subtracts_max = false, .powers = DType::f32});
  add("overflow", "the log is taken of the softmax, which underflows",
      {.axis = axis, .powers = DType::f32, .logs_quotient = true});
  add("cancellation", "x - (max + log(sum)) loses the log beside a large max",
      {.axis = axis, .adds_max_back = true});
  for (const DType dtype : {DType::bf16, DType::f16}) {
    add("narrow-intermediate", fmt::format("exp(x - max) is kept in {}", to_string(dtype)),
        {.axis = axis, .powers = dtype});
  }
  for (const int64_t other : all_axes(dst.dims.size())) {
    add("attribute-ignored", fmt::format("axis is taken as {}, not {}", other, axis),
        {.axis = other});
  }
  add("attribute-ignored", "a row of -inf gives NaN in spite of inf_as_zero",
      {.axis = axis, .ignores_inf_as_zero = true});
  // In a narrower dst, the rounding of the largest result would pass for such a factor.
  if (dst.dtype == DType::f32) {
    add("inexact-factor", "each row is off by a factor of its own, so 1/sum is inexact",
        {.axis = axis, .fits_factor = true});
  }
  return list;
}

SumRig softmax_rig(const Graph& graph, const Node& node) {
  const int64_t axis = node.attrs.integer("axis");
  const bool is_log = is_logsoftmax(node);
  return {.operands = {{"src", {axis}}},
          .terms = graph.dst(node).dims[axis],
          .is_positive = true,
          .is_exact = false,
          .input_of_term = [](double term) { return std::log(term); },
          .sum_of_result = [=](double first) { return is_log ? std::exp(-first) : 1 / first; },
          .miscounted =
              [=](const Context& context, const Node& own, Miscount miscount) {
                return predictor(context, own, {.axis = axis, .miscount = miscount});
              }};
}

}  // namespace ulpgate
