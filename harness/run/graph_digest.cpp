#include "harness/run/graph_digest.hpp"

#include <fmt/core.h>

namespace ulpgate {
namespace {

std::string outline_of(const Graph& graph) {
  std::string text;
  for (const Tensor& tensor : graph.tensors) {
    text += fmt::format("{}:{}:{} ", to_string(tensor.dtype), to_string(tensor.dims),
                        to_string(tensor.layout.strides));
  }
  for (const Node& node : graph.nodes) {
    text += node.op;
    for (const auto& [key, value] : node.attrs.values) text += fmt::format(" {}={}", key, value);
    for (const auto* ports : {&node.inputs, &node.outputs}) {
      for (const Port& port : *ports) text += fmt::format(" {}={}", port.role, port.tensor);
    }
  }
  return text;
}

Random digest(const Graph& graph, bool with_names) {
  Random hash = Random{}.fork(outline_of(graph));
  for (const Tensor& tensor : graph.tensors) {
    if (with_names) hash = hash.fork(tensor.name);
    hash = hash.fork(static_cast<uint64_t>(tensor.kind));
    hash = hash.fork(tensor.stored_in.value_or(graph.tensors.size()));
    for (const Block& block : tensor.layout.blocks) hash = hash.fork(block.axis).fork(block.extent);
  }
  return hash;
}

}  // namespace

Random digest_of(const Graph& graph) { return digest(graph, true); }

uint64_t nameless_digest_of(const Graph& graph) { return digest(graph, false).key; }

}  // namespace ulpgate
