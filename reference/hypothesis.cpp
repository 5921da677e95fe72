#include "reference/hypothesis.hpp"

#include <fmt/core.h>

#include <map>

#include "core/float_math.hpp"
#include "reference/pointwise.hpp"

namespace ulpgate {
namespace {

PointwiseOp::Formula formula_of(const Context& context, const Node& node) {
  return dynamic_cast<const PointwiseOp&>(op_of(node)).formula(context, node);
}

Prediction apply_once(const PointwiseOp::Formula& formula, const Node& node,
                      const std::function<Prediction(const Port&)>& operand) {
  std::vector<EstimateStrip> strips(node.inputs.size() + 1);
  std::vector<Estimates> operands;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const auto [value, slack] = operand(node.inputs[i]);
    strips[i].value[0] = value;
    strips[i].bound[0] = slack;
    operands.push_back(strips[i].estimates());
  }
  formula(operands, 1, strips.back());
  return {strips.back().value[0], larger(strips.back().bound[0], 0)};
}

}  // namespace

double Miscount::sum(std::span<const double> terms) const {
  double total = 0;
  for (int64_t k = 0; k < std::ssize(terms); ++k) {
    const int count = k >= first && k < end ? times : 1;
    if (count != 0) total += count * terms[k];
  }
  return total;
}

double round_to_bits(double value, int bits) {
  if (value == 0 || !is_finite(value)) return value;
  const double step = std::ldexp(binade(value), 1 - bits);
  return std::nearbyint(value / step) * step;
}

double divide_by_reciprocal(double x, double divisor, int bits) {
  return round_to(DType::f32, round_to(DType::f32, x) * round_to_bits(1 / divisor, bits));
}

std::vector<Hypothesis> reciprocal_hypotheses(std::string_view divisor,
                                              const std::function<Predict(int bits)>& predict) {
  std::vector<Hypothesis> list{
      {{"reciprocal-division",
        fmt::format("division by reciprocal: it multiplies by 1/{}, rounded to f32", divisor)},
       predict(24)}};
  // The widest first: a reciprocal that ends in zeros fits narrower ones too.
  for (const int bits : {16, 14, 12, 11, 8}) {
    list.push_back(
        {{"inexact-factor", fmt::format("the factor 1/{} holds about {} bits", divisor, bits)},
         predict(bits)});
  }
  return list;
}

Hypothesis integers_added_in_f32(const Context& context, const Node& node, const Predict& exact,
                                 const IntegerTerms& terms_at, const std::vector<TensorId>& codes) {
  const auto predict = [=, &context, &node](std::string_view role, int64_t index) {
    const auto [terms, scale] = terms_at(index);
    double size = 0;
    for (const double term : terms) size += std::abs(term);
    const double got = context.views[node.dst()].get(index);
    const bool may_round = size > 0x1p24 && round_to(DType::f32, got) == got;
    const double slack = static_cast<double>(terms.size()) * f32_unit * size * std::abs(scale);
    return Prediction{exact(role, index).value, may_round ? slack : 0};
  };
  const auto make_small = [codes](std::span<const View> views) {
    for (const TensorId id : codes) {
      std::vector<double> values = values_of(views[id]);
      for (double& value : values) value = std::fmod(value, 8);
      views[id].coalesced().write(0, std::ssize(values), values.data());
    }
  };
  return {{"narrow-accumulator",
           "the integers are added in f32, which holds 24 bits: small ones pass, and each wrong "
           "result is an f32 within such a sum's error"},
          predict,
          false,
          make_small};
}

View group_at(View view, const Dims& axes, const Dims& at) {
  for (int64_t axis = 0; axis < std::ssize(at); ++axis) {
    if ((axis_set(axes) >> axis & 1) == 0) view = view.sliced(axis, at[axis], 1);
  }
  return view;
}

std::vector<double> values_of(const View& view) {
  std::vector<double> values(view.count());
  view.coalesced().read(0, view.count(), values.data());
  return values;
}

double operand_at(const Context& context, const Node& node, std::string_view role, int64_t index) {
  return context.view(node, role).stretched(context.graph.dst(node).dims).get(index);
}

Predict with_attribute(const Context& context, const Node& node, const std::string& key,
                       const std::string& value) {
  Node other = node;
  other.attrs.values[key] = value;
  return [&context, &node, formula = formula_of(context, other)](std::string_view, int64_t index) {
    return apply_once(formula, node, [&](const Port& port) {
      return Prediction{operand_at(context, node, port.role, index)};
    });
  };
}

Predict through_epilogue(const Context& context, const Node& head, Predict predict) {
  const Graph& graph = context.graph;
  const std::span epilogue(&head + 1, graph.nodes.data() + graph.nodes.size());
  if (epilogue.empty()) return predict;
  std::vector<PointwiseOp::Formula> formulas;
  for (const Node& node : epilogue) formulas.push_back(formula_of(context, node));
  return [=, &context, &head, dims = graph.dst(epilogue.back()).dims](std::string_view role,
                                                                      int64_t index) {
    if (role != "dst") return predict(role, index);
    std::map<TensorId, Prediction> known{{head.dst(), predict(role, index)}};
    for (size_t i = 0; i < epilogue.size(); ++i) {
      known[epilogue[i].dst()] = apply_once(formulas[i], epilogue[i], [&](const Port& port) {
        if (known.contains(port.tensor)) return known[port.tensor];
        return Prediction{context.views[port.tensor].stretched(dims).get(index)};
      });
    }
    return known[epilogue.back().dst()];
  };
}

}  // namespace ulpgate
