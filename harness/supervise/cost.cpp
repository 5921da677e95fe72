#include "harness/supervise/cost.hpp"

#include "reference/op.hpp"

namespace ulpgate {
namespace {

constexpr double elements_per_node = 20'000;
constexpr double products_per_element = 50;

// Where the last axis of one input is combined with another axis of the next, each element of dst
// is a sum of products along them.
double products_of(const Graph& graph, const Node& node) {
  if (node.inputs.size() < 2) return 0;
  const auto dims = [&](size_t input) -> const Dims& {
    return graph.tensors[node.inputs[input].tensor].dims;
  };
  const auto combines = [&](size_t input, int64_t from_back) {
    return op_of(node).combined_axes(graph, node, node.inputs[input]) ==
           Dims{std::ssize(dims(input)) - from_back};
  };
  if (!combines(0, 1) || !combines(1, 2)) return 0;
  return static_cast<double>(dims(0).back()) * static_cast<double>(graph.dst(node).count());
}

}  // namespace

float estimated_cost(const Graph& graph) {
  double cost = 0;
  for (const Tensor& tensor : graph.tensors) cost += static_cast<double>(tensor.count());
  for (const Node& node : graph.nodes) {
    cost += elements_per_node + products_of(graph, node) / products_per_element;
  }
  return static_cast<float>(cost);
}

}  // namespace ulpgate
