#pragma once

#include "core/graph.hpp"

namespace ulpgate {

// A rough measure of the work in a case, in elements. It is the same on every machine.
float estimated_cost(const Graph& graph);

}  // namespace ulpgate
