#pragma once

#include <optional>
#include <vector>

#include "harness/run/observe.hpp"

namespace ulpgate {

// The smallest part of a failing graph that was found to fail on its own too, as node indices.
// `values` holds every tensor of an op-by-op run. The part keeps the `suspect`, if there is one.
std::vector<size_t> narrow_failure(Program& program, const Terms& terms, const Values& values,
                                   std::optional<size_t> suspect);

}  // namespace ulpgate
