#pragma once

#include "core/contract.hpp"
#include "core/graph.hpp"

namespace ulpgate {

// Whether zeros are the right outputs for all finite inputs, as with a clamp from 0 to 0 or a
// log-softmax over one element.
bool owes_only_zeros(const Graph& graph, const Contract& contract);

}  // namespace ulpgate
