#pragma once

#include <algorithm>

#include "core/graph.hpp"

namespace ulpgate::backend {

inline bool is_post_op(const Node& node) {
  return node.op == "eltwise" || node.op == "binary" || node.op == "select" ||
         node.op == "accumulate";
}

// Whether `node` works on the f32 result of `before`, in its shape, and otherwise only on inputs.
inline bool follows(const Graph& graph, const Node& node, const Node& before) {
  const Tensor& edge = graph.dst(before);
  const auto fits = [&](const Port& port) {
    return port.role == "src" ? port.tensor == before.dst()
                              : graph.tensors[port.tensor].kind == TensorKind::input;
  };
  return edge.kind == TensorKind::inner && edge.dtype == DType::f32 &&
         edge.dims == graph.dst(node).dims && std::ranges::all_of(node.inputs, fits);
}

// Whether the graph is one op and its post-ops (docs/ops.md), which a library can run as one
// kernel that writes the last node's dst. A single node is such a chain.
inline bool is_post_op_chain(const Graph& graph) {
  const auto breaks_chain = [&](const Node& before, const Node& node) {
    return !is_post_op(node) || !follows(graph, node, before);
  };
  return std::ranges::adjacent_find(graph.nodes, breaks_chain) == graph.nodes.end();
}

// Whether `node` is a sum post-op whose old values already lie in the memory of `dst`.
inline bool accumulates_into(const Graph& graph, const Node& node, TensorId dst) {
  return node.op == "accumulate" && graph.input(node, "old").stored_in == dst;
}

// Whether it is also just gemm's `beta * dst`.
inline bool is_beta(const Graph& graph, const Node& node, TensorId dst) {
  return accumulates_into(graph, node, dst) && node.attrs.real("zero_point") == 0 &&
         graph.input(node, "old").dtype == graph.tensors[dst].dtype;
}

}  // namespace ulpgate::backend
