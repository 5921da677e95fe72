#pragma once

#include <vector>

#include "backends/model/step.hpp"

namespace ulpgate::model {

// `steps` has one step for each node. Each group of them that a fused kernel computes becomes one.
void use_fused_kernels(const Graph& graph, std::vector<Step>& steps);

// The faults between the fused kernels of a decoder block. Other graphs stay as they are.
void miswire_block(const Arithmetic& arithmetic, const Graph& graph, std::vector<Step>& steps);

}  // namespace ulpgate::model
