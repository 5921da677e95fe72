#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "harness/judge/replay.hpp"
#include "harness/result.hpp"
#include "harness/run/program.hpp"

namespace ulpgate {

// What a case's kernels are held to.
struct Terms {
  Contract contract;
  std::string fill;
  // Whether the inputs leave rounding errors independent enough for a replay to be a fair
  // yardstick.
  bool is_noisy;
  int64_t draw = 0;
};

// What one run of a graph, on one set of inputs, showed.
struct Observation {
  Values values;  // The inputs and the outputs
  bool op_by_op = false;
  std::vector<OutputResult> outputs;
  std::vector<Drift> drifts;  // One per output, if they were judged against a replay
  // For each of those: whether it is too far off also where the nodes run one by one.
  std::vector<bool> strays_op_by_op;

  std::vector<NodeResult> nodes;
  std::optional<size_t> failed_node;    // The first that is wrong on the inputs that it got
  OutputResult failed_output;           // That node's
  std::optional<size_t> drifting_node;  // The first that is too far from the fp64 chain
};

// Gives the verdict on the outputs, and with `by_node` that on each node as well.
Observation observe(Program& program, const Terms& terms, const Values& inputs, bool by_node);

// The terms for a part that starts at this node. Its inputs all look like a fill's work, but the
// fill's name vouches only for those that were made for this node.
Terms terms_from(const Graph& graph, size_t node, Terms terms);

// The first of them with an element beyond its limit, or nullptr.
const OutputResult* first_wrong(const std::vector<OutputResult>& outputs);

// Runs the nodes one by one and keeps every tensor. The reference stands in for a node that the
// backend runs only as part of a whole.
Values run_keeping_all(Program& program, const Terms& terms, const Values& inputs);

}  // namespace ulpgate
