#pragma once

#include <functional>
#include <vector>

#include "core/error.hpp"
#include "harness/case.hpp"
#include "harness/fill/fill.hpp"
#include "harness/run/observe.hpp"

namespace ulpgate {

// A required property cannot be tested here, so the case can be neither passed nor failed.
using Untestable = Error<struct UntestableKind>;

// The same backend with another number of threads. Throws Untestable if there is none.
using OtherThreads = std::function<Backend&()>;

// Tests the required properties, with further runs where they need them, and notes those others
// that this run has shown not to hold.
std::vector<PropertyResult> check_properties(const Case& test, Program& program,
                                             const Inputs& inputs, const Observation& seen,
                                             const OtherThreads& other_threads);

}  // namespace ulpgate
