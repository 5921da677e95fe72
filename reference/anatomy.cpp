#include "reference/anatomy.hpp"

#include <algorithm>

#include "reference/pointwise.hpp"

namespace ulpgate {
namespace {

// Worst-case bounds grow with each node, so past this many a replay judges better. A driver's 32
// post-ops may stand between conversions.
constexpr size_t max_epilogue = 36;

// Whether the node only moves or decodes an operand for a later one.
bool only_presents(const Graph& graph, const Node& node) {
  const Op& op = op_of(node);
  const bool decodes = op.traits().decodes && decodes_widely(graph, node);
  return graph.dst(node).kind == TensorKind::inner && (decodes || op.is_exact(graph, node));
}

bool is_read_as_codes(const Graph& graph, TensorId id) {
  return std::ranges::all_of(graph.nodes, [&](const Node& node) {
    return std::ranges::all_of(node.inputs, [&](const Port& port) {
      return port.tensor != id || std::ranges::contains(op_of(node).traits().coded, port.role);
    });
  });
}

size_t find_head(const Graph& graph) {
  const auto head = std::ranges::find_if_not(graph.nodes, [&](const Node& node) {
    return only_presents(graph, node) &&
           (!op_of(node).traits().decodes || is_read_as_codes(graph, node.dst()));
  });
  return head - graph.nodes.begin();
}

// The last node's result is an output, so there is one.
const Node& find_lead(const Graph& graph) {
  return *std::ranges::find_if_not(graph.nodes,
                                   [&](const Node& node) { return only_presents(graph, node); });
}

bool is_head_and_epilogue(const Graph& graph, std::span<const Node> nodes) {
  const Node& head = nodes.front();
  const Dims& dims = graph.dst(nodes.back()).dims;
  const auto reads_statistics = [&](const Port& input) {
    return std::any_of(head.outputs.begin() + 1, head.outputs.end(),
                       [&](const Port& output) { return output.tensor == input.tensor; });
  };
  // An operand may be decoded in its own, smaller shape.
  const auto has_shape = [&](const Node& node) {
    const Tensor& dst = graph.dst(node);
    const auto fits = [](int64_t own, int64_t whole) { return own == whole || own == 1; };
    return dst.dims == dims ||
           (op_of(node).traits().decodes && dst.kind == TensorKind::inner &&
            dst.dims.size() <= dims.size() &&
            std::equal(dst.dims.rbegin(), dst.dims.rend(), dims.rbegin(), fits));
  };
  return nodes.size() <= max_epilogue + 1 && std::ranges::all_of(nodes, has_shape) &&
         std::all_of(nodes.begin() + 1, nodes.end(), [&](const Node& node) {
           return is_pointwise(node) && std::ranges::none_of(node.inputs, reads_statistics);
         });
}

}  // namespace

Anatomy::Anatomy(const Graph& graph)
    : head_index(find_head(graph)),
      head(graph.nodes[head_index]),
      lead(find_lead(graph)),
      has_direct_limits(is_head_and_epilogue(graph, std::span(graph.nodes).subspan(head_index))) {}

}  // namespace ulpgate
