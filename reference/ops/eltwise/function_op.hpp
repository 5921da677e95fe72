#pragma once

#include <string>
#include <vector>

#include "reference/ops/eltwise/functions.hpp"
#include "reference/pointwise.hpp"

namespace ulpgate {

// What a function and its gradient share: the attributes, and the fills of the first input.
class FunctionOp : public PointwiseOp {
 public:
  FunctionOp(std::string_view name, std::vector<std::string_view> inputs);

  void complete(const Graph& graph, Node& node) const override;
  std::vector<std::string> standard_fills(const Graph& graph, const Node& node) const override;

 protected:
  // Throws Unsupported for attributes that make no function.
  static void check_attributes(const Node& node);
  static void plan_argument(const FillPlan& plan);
};

const Function& function_of(const Node& node);
bool needs_positive_input(const Node& node);
// As the f32 values that a kernel gets.
Coefficients coefficients_of(const Node& node);

// That alpha or beta is 0 or 1, or that the function is one of `others`.
std::vector<Hypothesis> attribute_hypotheses(const Context& context, const Node& node,
                                             const std::vector<std::string_view>& others);

}  // namespace ulpgate
