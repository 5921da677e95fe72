#pragma once

#include <oneapi/dnnl/dnnl_graph.hpp>
#include <vector>

#include "backends/onednn/graph_api/spelling.hpp"

namespace ulpgate::onednn {

// A graph in the terms of the Graph API.
struct Translation {
  struct Op {
    dnnl::graph::op op;
    std::vector<size_t> nodes;  // Those that it stands for, its own last; none for an End
  };
  std::vector<Op> ops;  // By id
  // By id: the graph's own, then those between the ops of one node.
  std::vector<Tensor> tensors;
  // By node: it is a Wildcard, which the API leaves to its caller.
  std::vector<bool> is_wildcard;

  dnnl::graph::logical_tensor logical(TensorId id) const;
};

// Nodes that the API has no op for become wildcards, besides those given.
Translation translate(const Graph& graph, const Constants& constants,
                      std::vector<bool> is_wildcard);

}  // namespace ulpgate::onednn
