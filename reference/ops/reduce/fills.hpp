#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reference/ops/reduce/reduce.hpp"

// What the files of a reduction's fills share.
namespace ulpgate {

// One large term, then small ones.
constexpr double absorbing_term = 0x1p15;
Recipe absorbed_recipe(const Reduction& reduction);

Recipe near_tie_recipe(const FillPlan& plan, const Reduction& reduction);

// What differs where src or dst is an integer or a float of at most 8 bits.
bool is_coded_reduction(const Graph& graph, const Node& node);
std::vector<std::string> coded_reduce_fills(const Graph& graph, const Node& node);
std::optional<Recipe> coded_reduce_recipe(const FillPlan& plan, const Reduction& reduction);

}  // namespace ulpgate
