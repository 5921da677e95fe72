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
Recipe beside_tie_recipe(const FillPlan& plan, const Reduction& reduction);
// Whether an exact result can be a tie of dst.
bool needs_halfway(const Graph& graph, const Node& node);
Recipe halfway_recipe(const FillPlan& plan, const Reduction& reduction);

// Shares `total` units evenly among `used` of `count` places, the two ends among them, and writes
// zeros to the others. `phase`, between 0 and 1, moves the places.
struct Spread {
  double total;
  double used;
  double unit = 1;
  double phase = 0.5;

  void write(const View& members, int64_t first, int64_t count) const;
};

// How many draws it takes for so many groups to be seen.
int64_t draws_for(int64_t groups, const FillPlan& plan, const Reduction& reduction);

// What differs where src or dst is an integer or a float of at most 8 bits.
bool is_coded_reduction(const Graph& graph, const Node& node);
std::vector<std::string> coded_reduce_fills(const Graph& graph, const Node& node);
std::optional<Recipe> coded_reduce_recipe(const FillPlan& plan, const Reduction& reduction);

}  // namespace ulpgate
