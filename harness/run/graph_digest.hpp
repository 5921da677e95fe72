#pragma once

#include <cstdint>

#include "core/graph.hpp"
#include "reference/recipe.hpp"

namespace ulpgate {

// Of all that a kernel is told about the graph. Where its inputs come from is left out.
Random digest_of(const Graph& graph);
// Equal for graphs that differ in names alone.
uint64_t nameless_digest_of(const Graph& graph);

}  // namespace ulpgate
