#include <algorithm>

#include "reference/empty.hpp"
#include "reference/ops/norm/gradient/passes.hpp"

namespace ulpgate {

// The parameters of an empty batch have gradients too, which are sums of nothing.
void NormGradientOp::evaluate_empty(const Context& context, const Node& node,
                                    std::span<Sink* const> sinks) const {
  for (size_t i = 0; i < sinks.size(); ++i) {
    send_constant(context.graph.tensors[node.outputs[i].tensor], 0, 0, *sinks[i]);
  }
}

void NormGradientOp::evaluate(const Context& context, const Node& node,
                              std::span<Sink* const> sinks) const {
  const auto sink_of = [&](std::string_view role) -> Sink* {
    const auto port = std::ranges::find(node.outputs, role, &Port::role);
    return port == node.outputs.end() ? nullptr : sinks[port - node.outputs.begin()];
  };
  const GradientSinks to{sinks[0], sink_of("diff_scale"), sink_of("diff_shift"),
                         sink_of("diff_src1")};
  const Dims& dims = context.view(node, "src").dims;
  const bool is_one_pass = group_axes(dims, node) == parameter_axes(dims, node);
  GivenStatistics statistics(context, node);
  const GradientRule rule(context, has_random_signs(context.view(node, "diff_dst")));
  run_group_pass(*this, context, node, rule, statistics, to, is_one_pass);
  if (!is_one_pass && has_parameter_gradients(node)) {
    run_parameter_pass(*this, context, node, rule, statistics, to);
  }
}

}  // namespace ulpgate
