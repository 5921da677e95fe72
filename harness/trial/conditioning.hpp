#pragma once

#include "harness/run/observe.hpp"

namespace ulpgate {

// At a jump or a pole, such as a comparison of equal values or a division by one that underflows,
// one legal kernel errs far more than another. Where a replay of another manner shows that, it
// takes the usual one's place as the judge of an output. No node of `seen` may have failed.
// Returns whether one did.
bool allow_for_conditioning(const Graph& graph, const Terms& terms, const Values& inputs,
                            Observation& seen);

// For a backend that cannot run nodes alone: whether every output would pass if they strayed too.
bool may_be_conditioning(const Graph& graph, const Terms& terms, const Values& inputs,
                         Observation seen);

}  // namespace ulpgate
