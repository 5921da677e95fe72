#pragma once

#include "harness/memory/tensor_data.hpp"
#include "harness/result.hpp"
#include "reference/hypothesis.hpp"

// What a failure looks like. Its code stands wherever no cause is found.
namespace ulpgate {

// For an output that fails. `values` holds the graph's outputs.
Cause symptom_of_output(const Graph& graph, const Values& values, const OutputResult& output);
Cause symptom_of_node(const Graph& graph, const Node& node, const OutputResult& output);

}  // namespace ulpgate
