#pragma once

#include <string>

#include "core/graph.hpp"
#include "reference/recipe.hpp"

namespace ulpgate {

// Equal for graphs that differ in names alone.
std::string signature_of(const Graph& graph);

// Of all that a kernel is told about the graph. Where its inputs come from is left out.
Random digest_of(const Graph& graph);

}  // namespace ulpgate
