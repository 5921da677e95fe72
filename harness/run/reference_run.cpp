#include "harness/run/reference_run.hpp"

#include "harness/verdict/keeper.hpp"

namespace ulpgate {

Values run_reference(const Graph& graph, const Contract& contract, Values inputs, Floats floats) {
  Values values = std::move(inputs);
  std::vector<View> views = views_of(values);
  const auto consumers = consumers_of(graph);
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    const Node& node = graph.nodes[index];
    for (const Port& port : node.outputs) {
      const Tensor& tensor = graph.tensors[port.tensor];
      values[port.tensor] = floats == Floats::in_fp64 && info(tensor.dtype).is_float
                                ? std::make_shared<TensorData>(tensor, DType::f64)
                                : std::make_shared<TensorData>(tensor, MemoryNeeds());
      views[port.tensor] = values[port.tensor]->view();
    }
    evaluate_into_views({graph, contract, views, Purpose::replay}, node);
    release_after(graph, consumers, index, values);
  }
  return values;
}

}  // namespace ulpgate
