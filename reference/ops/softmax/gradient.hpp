#pragma once

#include <string>
#include <vector>

#include "reference/ops/softmax/softmax.hpp"

namespace ulpgate {

// The backward pass of a softmax, from its result y = fwd_dst and dy = diff_dst:
//   softmax     dst = y * (dy - sum(y * dy))
//   logsoftmax  dst = dy - exp(y) * sum(dy)
class SoftmaxGradient : public Op {
 public:
  SoftmaxGradient();

  TensorType infer(const Graph& graph, const Node& node, std::string_view role) const override;
  Dims combined_axes(const Graph& graph, const Node& node, const Port& input) const override;
  void evaluate(const Context& context, const Node& node,
                std::span<Sink* const> sinks) const override;

  std::vector<std::string> standard_fills(const Graph& graph, const Node& node) const override;
  double plan_fill(const FillPlan& plan) const override;

  std::vector<Hypothesis> hypotheses(const Context& context, const Node& node) const override;
  std::optional<SumRig> sum_rig(const Graph& graph, const Node& node) const override;
};

}  // namespace ulpgate
