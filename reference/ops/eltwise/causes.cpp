#include "reference/ops/causes.hpp"

#include <fmt/core.h>

#include <cmath>

#include "reference/ops/eltwise/function_op.hpp"

namespace ulpgate {

std::vector<Hypothesis> attribute_hypotheses(const Context& context, const Node& node,
                                             const std::vector<std::string_view>& others) {
  const std::string& alg = node.attrs.text("alg");
  std::vector<Hypothesis> list;
  for (const std::string key : {"alpha", "beta"}) {
    for (const std::string value : {"0", "1"}) {
      if (value == node.attrs.text(key)) continue;
      list.push_back({{"attribute-ignored",
                       fmt::format("{} is taken as {}, not {}", key, value, node.attrs.text(key))},
                      with_attribute(context, node, key, value)});
    }
  }
  for (const std::string_view other : others) {
    if (other == alg) continue;
    list.push_back({{"other-function", fmt::format("it computes {}, not {}", other, alg)},
                    with_attribute(context, node, "alg", std::string(other))});
  }
  return list;
}

std::vector<Hypothesis> eltwise_hypotheses(const Context& context, const Node& node) {
  std::vector<Hypothesis> list =
      attribute_hypotheses(context, node, op_of(node).signature().functions);
  if (node.attrs.text("alg") == "round") {
    list.push_back({{"ties-away", "round takes ties away from zero, not to even"},
                    [&context, &node](std::string_view, int64_t index) {
                      return Prediction{std::round(operand_at(context, node, "src", index))};
                    }});
  }
  return list;
}

}  // namespace ulpgate
