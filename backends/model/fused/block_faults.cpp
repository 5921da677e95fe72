#include <algorithm>

#include "backends/model/fused/patterns.hpp"

namespace ulpgate::model {
namespace {

// The first step of this op, or nullptr.
Step* find_step(std::vector<Step>& steps, std::string_view op) {
  const auto found = std::ranges::find_if(steps, [&](const Step& s) { return s.node.op == op; });
  return found == steps.end() ? nullptr : &*found;
}

// Makes the steps read `to` in place of `from`, if the two have one shape.
void redirect(const Graph& graph, std::span<Step> steps, std::optional<TensorId> from,
              std::optional<TensorId> to) {
  if (!from || !to || graph.tensors[*from].dims != graph.tensors[*to].dims) return;
  for (Step& step : steps) {
    for (Port& port : step.node.inputs) {
      if (port.tensor == *from) port.tensor = *to;
    }
  }
}

}  // namespace

void miswire_block(const Arithmetic& arithmetic, const Graph& graph, std::vector<Step>& steps) {
  const Step* first_norm = find_step(steps, "lnorm");
  const Step* attention = find_step(steps, "attention");
  Step* second_norm = find_step(steps, "add_norm");
  Step* mlp = find_step(steps, "gated_mlp");
  if (!first_norm || !attention || !second_norm || !mlp) return;
  if (first_norm > attention || attention > second_norm || second_norm > mlp) return;
  const Node& first = first_norm->node;
  const Node& second = second_norm->node;
  const std::span<Step> from_mlp(mlp, steps.data() + steps.size());

  if (arithmetic.has("block-residual-skips-attention")) {
    redirect(graph, from_mlp, second.output("sum"), first.input("src"));
  } else if (arithmetic.has("block-residual-after-norm")) {
    redirect(graph, from_mlp, second.output("sum"), second.dst());
  } else if (arithmetic.has("block-mlp-reads-first-norm")) {
    redirect(graph, from_mlp, second.dst(), first.dst());
  } else if (arithmetic.has("block-first-gain-reused")) {
    redirect(graph, {second_norm, 1}, second.input("scale"), first.input("scale"));
  } else if (arithmetic.has("block-heads-not-merged")) {
    for (Step& step : steps) {
      if (step.kernel == transpose && step.node.input("src") == attention->node.dst()) {
        step.kernel = reorder;
      }
    }
  }
}

}  // namespace ulpgate::model
