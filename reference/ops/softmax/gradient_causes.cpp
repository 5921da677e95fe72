#include <fmt/core.h>

#include <cmath>

#include "core/float_math.hpp"
#include "reference/ops/softmax/gradient.hpp"

namespace ulpgate {
namespace {

// The gradient of a softmax, with each step that a kernel may get wrong.
struct Steps {
  int64_t axis;
  bool is_log;
  Miscount miscount = {};
  bool is_diagonal = false;  // Each element's sum has its own term alone
  bool weighs_terms = true;
  bool takes_exp = true;
  DType products = DType::f64;
  DType sum = DType::f64;
};

double predict(const Context& context, const Node& node, const Steps& steps, int64_t index) {
  const View& result = context.view(node, "fwd_dst");
  const Dims at = coordinates_of(index, result.dims);
  const std::vector<double> y = values_of(group_at(result, {steps.axis}, at));
  std::vector<double> terms = values_of(group_at(context.view(node, "diff_dst"), {steps.axis}, at));
  const int64_t own = at[steps.axis];
  const double dy = terms[own];
  for (size_t i = 0; !steps.is_log && steps.weighs_terms && i < terms.size(); ++i)
    terms[i] = round_to(steps.products, terms[i] * y[i]);
  const double sum =
      round_to(steps.sum, steps.is_diagonal ? terms[own] : steps.miscount.sum(terms));
  if (!steps.is_log) return y[own] * (dy - sum);
  return dy - (steps.takes_exp ? std::exp(y[own]) : y[own]) * sum;
}

// With the sum that the row's most telling result shows.
Prediction with_shown_sum(const Context& context, const Node& node, int64_t index) {
  const int64_t axis = node.attrs.integer("axis");
  const View& dst = context.views[node.dst()];
  const Dims at = coordinates_of(index, dst.dims);
  const auto row = [&](const View& view) { return values_of(group_at(view, {axis}, at)); };
  const std::vector<double> y = row(context.view(node, "fwd_dst"));
  const std::vector<double> dy = row(context.view(node, "diff_dst"));
  const std::vector<double> got = row(dst);
  const bool is_log = is_logsoftmax(node);
  // Each result is base - weight * sum.
  const auto weight = [&](size_t i) { return is_log ? std::exp(y[i]) : y[i]; };
  const auto base = [&](size_t i) { return is_log ? dy[i] : y[i] * dy[i]; };
  Prediction sum{not_a_number, infinity};
  for (size_t i = 0; i < y.size(); ++i) {
    const double doubt = (Grid(dst.dtype).gap(got[i]) + 0x1p-22 * std::abs(base(i))) / weight(i);
    if (doubt < sum.slack) sum = {(base(i) - got[i]) / weight(i), doubt};
  }
  if (sum.slack == infinity) return sum;
  const size_t own = at[axis];
  return {base(own) - weight(own) * sum.value, weight(own) * sum.slack};
}

Predict predictor(const Context& context, const Node& node, const Steps& steps) {
  return [&context, &node, steps](std::string_view, int64_t index) {
    return Prediction{predict(context, node, steps, index)};
  };
}

}  // namespace

std::vector<Hypothesis> SoftmaxGradient::hypotheses(const Context& context,
                                                    const Node& node) const {
  const Dims& dims = context.graph.dst(node).dims;
  const int64_t axis = node.attrs.integer("axis");
  const bool is_log = is_logsoftmax(node);
  std::vector<Hypothesis> list;
  const auto add = [&](const char* code, const std::string& words, const Steps& steps) {
    list.push_back({{code, words}, predictor(context, node, steps)});
  };
  add("missing-term", "the sum over the row is missing", {axis, is_log, {0, dims[axis], 0}});
  add("missing-term", "only the diagonal of the Jacobian is applied",
      {.axis = axis, .is_log = is_log, .is_diagonal = true});
  add("missing-term", "the terms of the sum lack their factor y",
      {.axis = axis, .is_log = is_log, .weighs_terms = false});
  add("missing-term", "the sum is multiplied by y, not by exp(y)",
      {.axis = axis, .is_log = is_log, .takes_exp = false});
  add("attribute-ignored", fmt::format("alg is taken as {}", is_log ? "softmax" : "logsoftmax"),
      {axis, !is_log});
  for (const int64_t other : all_axes(dims.size())) {
    add("attribute-ignored", fmt::format("axis is taken as {}, not {}", other, axis),
        {other, is_log});
  }
  for (const DType dtype : {DType::bf16, DType::f16}) {
    add("narrow-intermediate", fmt::format("the sum is rounded to {}", to_string(dtype)),
        {.axis = axis, .is_log = is_log, .sum = dtype});
    add("narrow-intermediate", fmt::format("y * dy is rounded to {}", to_string(dtype)),
        {.axis = axis, .is_log = is_log, .products = dtype});
  }
  // In a short row, the result that shows the sum would be too much of the evidence.
  if (dims[axis] >= 8) {
    list.push_back({{"inexact-sum", "the results of each row agree on a sum, but that sum is off"},
                    [&context, &node](std::string_view, int64_t index) {
                      return with_shown_sum(context, node, index);
                    }});
  }
  return list;
}

std::optional<SumRig> SoftmaxGradient::sum_rig(const Graph& graph, const Node& node) const {
  const int64_t axis = node.attrs.integer("axis");
  return SumRig{.operands = {{"diff_dst", {axis}}},
                .terms = graph.dst(node).dims[axis],
                .result = "",
                .miscounted = [axis](const Context& context, const Node& own, Miscount miscount) {
                  return predictor(context, own, {axis, is_logsoftmax(own), miscount});
                }};
}

}  // namespace ulpgate
