#pragma once

#include <optional>

#include "harness/run/properties.hpp"
#include "reference/hypothesis.hpp"

// Names the cause of a failure from the outputs and from further runs of the kernel. Nothing here
// throws: a run that fails only leaves the cause unknown, and a bug in the search is told in words.
namespace ulpgate {

// `run` holds the inputs and the wrong outputs of `program`, and `wrong` is the verdict on the
// first of those, if single elements are. A cause with no code has only words to add to the
// symptom.
std::optional<Cause> diagnose(Program& program, const Terms& terms, const Values& run,
                              const OutputResult* wrong);

// For the nodes of a graph that were blamed. `all` holds every tensor that they read.
std::optional<Cause> diagnose_part(Program& program, const Terms& terms,
                                   std::span<const size_t> nodes, const Values& all,
                                   const OutputResult* wrong);

// For a property that `run` does not have.
std::optional<Cause> diagnose_property(Program& program, const Terms& terms, const Values& run,
                                       const Requirement& broken,
                                       const OtherThreads& other_threads);

}  // namespace ulpgate
