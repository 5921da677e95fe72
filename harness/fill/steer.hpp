#pragma once

#include <vector>

#include "harness/fill/fill.hpp"

// The fill `steered` makes an op's own fill for an inner node, and then chooses the graph's inputs,
// back through each node before it, so that the node gets those values.
namespace ulpgate {

// Those that a graph gets by default.
std::vector<Spec> steered_fills(const Graph& graph);

// Throws InputError for an unknown node or fill, and Unsupported if the node is out of reach.
void check_steering(const Graph& graph, const Spec& fill);

// Makes those of `inputs` that this takes, and leaves the others null.
void steer(const Case& test, const Contract& contract, int64_t draw, const Graph& taken,
           MemoryNeeds needs, Inputs& inputs);

}  // namespace ulpgate
