#include "reference/axis_trace.hpp"

#include <algorithm>

#include "reference/op.hpp"

namespace ulpgate {

std::optional<AxisTrace> trace_axis(const Graph& graph, int64_t axis) {
  constexpr int64_t unreached = no_axis - 1;
  AxisTrace trace{Dims(graph.tensors.size(), unreached)};
  trace.axes[graph.nodes.back().dst()] = axis;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    const auto is_reached = [&](const Port& port) { return trace.axes[port.tensor] != unreached; };
    if (std::any_of(node->outputs.begin() + 1, node->outputs.end(), is_reached))
      return std::nullopt;
    // A result that leads elsewhere would have to be sliced too.
    if (!is_reached(node->outputs.front())) return std::nullopt;
    const Op& op = op_of(*node);
    const int64_t dst_axis = trace.axes[node->dst()];
    for (const Port& port : node->inputs) {
      const bool varies = dst_axis != no_axis && graph.dst(*node).dims[dst_axis] > 1;
      const auto source = varies ? op.source_axis(graph, *node, port, dst_axis) : no_axis;
      if (!source || (is_reached(port) && trace.axes[port.tensor] != *source)) return std::nullopt;
      trace.axes[port.tensor] = *source;
      trace.is_combined |= contains(op.combined_axes(graph, *node, port), *source);
    }
  }
  std::replace(trace.axes.begin(), trace.axes.end(), unreached, no_axis);
  if (trace.is_combined) return trace;
  // A statistic has the axis where slicing shrinks it.
  const Graph sliced = sliced_graph(graph, trace);
  for (const Node& node : graph.nodes) {
    for (const Port& port : std::span(node.outputs).subspan(1)) {
      const Dims& dims = graph.tensors[port.tensor].dims;
      const auto shrunk = std::ranges::mismatch(dims, sliced.tensors[port.tensor].dims).in1;
      if (shrunk != dims.end()) trace.axes[port.tensor] = shrunk - dims.begin();
    }
  }
  return trace;
}

Graph sliced_graph(Graph graph, const AxisTrace& trace, int64_t slices) {
  for (TensorId id = 0; id < graph.tensors.size(); ++id) {
    if (trace.axes[id] == no_axis) continue;
    Tensor& tensor = graph.tensors[id];
    const Dims order = memory_order(tensor.dims, tensor.layout.strides);
    tensor.dims[trace.axes[id]] = slices;
    tensor.layout = dense_layout(tensor.dims, order, tensor.layout.blocks);
  }
  for (Node& node : graph.nodes) {
    if (node.attrs.values.contains("shape"))
      node.attrs.values["shape"] = join(graph.dst(node).dims, ",");
    for (const Port& port : std::span(node.outputs).subspan(1)) {
      Tensor& statistic = graph.tensors[port.tensor];
      const Dims order = memory_order(statistic.dims, statistic.layout.strides);
      statistic.dims = op_of(node).infer(graph, node, port.role).dims;
      statistic.layout = dense_layout(statistic.dims, order);
    }
  }
  return graph;
}

Graph cropped_graph(Graph graph, int64_t slices,
                    const std::function<bool(const AxisTrace&)>& must_stay) {
  const Dims dims = graph.result().dims;
  for (int64_t axis = 0; axis < std::ssize(dims); ++axis) {
    const auto trace = dims[axis] > slices ? trace_axis(graph, axis) : std::nullopt;
    if (!trace || trace->is_combined || (must_stay && must_stay(*trace))) continue;
    graph = sliced_graph(std::move(graph), *trace, slices);
  }
  return graph;
}

}  // namespace ulpgate
