#pragma once

#include "core/error.hpp"
#include "core/graph.hpp"

namespace ulpgate {

// Throws InputError unless the tensor at `port` has these dims.
inline void require_shape(const Graph& graph, const Port& port, const Dims& due) {
  const Dims& dims = graph.tensors[port.tensor].dims;
  if (dims == due) return;
  throw InputError("{} must have shape {}, got {}", port.role, to_string(due), to_string(dims));
}

// Throws Unsupported unless every input, but a mask, is a float.
inline void require_differentiable(const Graph& graph, const Node& node) {
  for (const Port& port : node.inputs) {
    if (port.role != "mask" && !info(graph.tensors[port.tensor].dtype).is_float) {
      throw Unsupported("an integer has no gradient");
    }
  }
}

}  // namespace ulpgate
