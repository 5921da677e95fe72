#include "reference/empty.hpp"

#include <algorithm>

#include "core/float_math.hpp"
#include "core/parallel.hpp"

namespace ulpgate {

bool has_empty_tensor(const Graph& graph) {
  return std::ranges::any_of(graph.tensors,
                             [](const Tensor& tensor) { return tensor.count() == 0; });
}

void evaluate_node(const Context& context, const Node& node, std::span<Sink* const> sinks) {
  const auto is_empty = [&](const Port& port) {
    return context.graph.tensors[port.tensor].count() == 0;
  };
  if (std::ranges::any_of(node.inputs, is_empty) || std::ranges::any_of(node.outputs, is_empty)) {
    return op_of(node).evaluate_empty(context, node, sinks);
  }
  op_of(node).evaluate(context, node, sinks);
}

void Op::evaluate_empty(const Context& context, const Node& node,
                        std::span<Sink* const> sinks) const {
  for (size_t i = 0; i < sinks.size(); ++i) {
    send_constant(context.graph.tensors[node.outputs[i].tensor], 0, infinity, *sinks[i]);
  }
}

void send_constant(const Tensor& output, double value, double bound, Sink& sink) {
  EstimateStrip strip;
  strip.value.fill(value);
  strip.bound.fill(bound);
  sink.open(all_axes(output.dims.size()));
  parallel_pieces(output.count(), strip_length, [&](int64_t first, int64_t count) {
    sink.take(first, count, strip.estimates());
  });
}

}  // namespace ulpgate
