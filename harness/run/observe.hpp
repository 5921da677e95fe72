#pragma once

#include <optional>
#include <vector>

#include "harness/result.hpp"
#include "harness/run/program.hpp"
#include "harness/verdict/direct.hpp"

namespace ulpgate {

// What one run of a graph, on one set of inputs, showed.
struct Observation {
  Values values;  // The inputs and the outputs
  bool op_by_op = false;
  std::vector<OutputResult> outputs;

  std::vector<NodeResult> nodes;
  std::optional<size_t> failed_node;    // The first that is wrong on the inputs that it got
  OutputResult failed_output;           // That node's
  std::optional<size_t> drifting_node;  // The first that is too far from the fp64 chain

  bool is_wrong() const { return failed_node || first_wrong(outputs) != nullptr; }
};

// The verdict on the outputs of any graph. `values` holds them and the inputs.
std::vector<OutputResult> judge_outputs(const Graph& graph, const Terms& terms,
                                        const Values& values);

// Gives the verdict on the outputs, and with `by_node` that on each node as well.
Observation observe(Program& program, const Terms& terms, const Values& inputs, bool by_node);

// Runs the nodes one by one and keeps every tensor. The reference stands in for a node that the
// backend runs only as part of a whole.
Values run_keeping_all(Program& program, const Terms& terms, const Values& inputs);

}  // namespace ulpgate
