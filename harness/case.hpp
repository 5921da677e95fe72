#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/graph.hpp"
#include "core/text.hpp"

namespace ulpgate {

enum class Property : uint8_t {
  exact,
  position_invariant,
  batch_invariant,
  thread_invariant,
  deterministic,
};

std::string_view to_string(Property property);

// One item of --require.
struct Requirement {
  Property property;
  std::string output;  // For `exact:var`; empty for every output

  static Requirement parse(std::string_view text);
  std::string text() const;
  bool operator==(const Requirement&) const = default;
};

constexpr uint64_t default_seed = 1;

// One graph on one fill: what gives one result.
struct Case {
  Graph graph;
  Spec fill;
  bool may_constrain_nothing = false;  // Then it is skipped, not mistrusted
  uint64_t seed = default_seed;
  std::vector<Requirement> required;
  Settings contract;  // Changes to the backend's contract
  bool needs_gpu = false;
  // Judge each node too, and save what a failing one got. Deep graphs always have their nodes
  // judged.
  bool by_node = false;
  // Parts of the name of the backend's kernel. The case is skipped if that has one of the first, or
  // none of the second, where any are given.
  std::vector<std::string> skipped_kernels;
  std::vector<std::string> wanted_kernels;
};

struct DefaultFill {
  Spec fill;
  std::vector<Requirement> required;  // Those of the user's that this fill can test fairly
};

// The standard fills of a graph.
std::vector<DefaultFill> default_fills(const Graph& graph,
                                       const std::vector<Requirement>& required);

// Finds what can be found before running: an unknown fill, output or contract field, an input file
// that does not fit. Throws InputError, or Unsupported for a fill that this graph has no use for.
void check_case(const Case& test);
// Throws InputError if the graph is too large for this machine's memory.
void check_memory(const Graph& graph);

struct FillHelp {
  std::string name;
  std::string summary;
};

// The general fills, then those of `op`, if it is not empty.
std::vector<FillHelp> list_fills(std::string_view op);

}  // namespace ulpgate
