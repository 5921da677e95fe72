#pragma once

#include <string>
#include <vector>

#include "reference/preimage.hpp"
#include "reference/recipe.hpp"

namespace ulpgate {

std::vector<std::string> matmul_fills(const Graph& graph, const Node& node);
double plan_matmul_fill(const FillPlan& plan);
// The same for quantized operands and narrow types.
double plan_coded_matmul_fill(const FillPlan& plan);
std::optional<Preimage> matmul_preimage(const Reach& reach);

}  // namespace ulpgate
