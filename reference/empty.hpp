#pragma once

#include <span>

#include "reference/op.hpp"

// Tensors with no elements. Op::evaluate, the ops' fills and their causes never meet one.
namespace ulpgate {

bool has_empty_tensor(const Graph& graph);

// Op::evaluate, or Op::evaluate_empty where a tensor of the node has no elements.
void evaluate_node(const Context& context, const Node& node, std::span<Sink* const> sinks);

// Gives every element of an output the same estimate.
void send_constant(const Tensor& output, double value, double bound, Sink& sink);

}  // namespace ulpgate
