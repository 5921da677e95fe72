#pragma once

#include "core/graph.hpp"

namespace ulpgate {

// The parts of a graph: nodes that move or decode operands, a head that computes, and what follows.
struct Anatomy {
  explicit Anatomy(const Graph& graph);

  // The first node that does more than move an operand, or decode one for an op that takes codes.
  size_t head_index;
  const Node& head;
  // The node whose op decides the standard fills. It is the head, or the first node past a head
  // that only decodes.
  const Node& lead;
  // Whether each output element has a tight limit even though the inner tensors are hidden. That
  // holds where a short run of pointwise ops is all that follows the head. Other graphs are deep.
  bool has_direct_limits;
};

}  // namespace ulpgate
