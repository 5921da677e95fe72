#pragma once

#include <string>
#include <vector>

#include "reference/estimate.hpp"
#include "reference/recipe.hpp"

namespace ulpgate {

std::vector<std::string> conversion_fills(const Graph& graph, const Node& node);
double plan_dequantize_fill(const FillPlan& plan);
double plan_quantize_fill(const FillPlan& plan);
// Whether src is a float with values that lie midway between two of dst's.
bool narrows_floats(const Graph& graph, const Node& node);
// `halfway`, for a conversion with no scale.
void plan_cast_ties(const FillPlan& plan);

// Evaluates a dequantize node into the view of its dst, which may be wider than its type.
Doubt decode_operand(const Context& context, const Node& node);

}  // namespace ulpgate
