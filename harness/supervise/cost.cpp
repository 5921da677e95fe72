#include "harness/supervise/cost.hpp"

#include "reference/op.hpp"

namespace ulpgate {
namespace {

constexpr double elements_per_node = 20'000;
constexpr double products_per_element = 50;

}  // namespace

float estimated_cost(const Graph& graph) {
  auto cost = static_cast<double>(graph.element_total());
  for (const Node& node : graph.nodes) {
    cost += elements_per_node + op_of(node).products(graph, node) / products_per_element;
  }
  return static_cast<float>(cost);
}

}  // namespace ulpgate
