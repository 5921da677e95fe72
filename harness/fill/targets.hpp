#pragma once

#include <set>
#include <vector>

#include "reference/recipe.hpp"

namespace ulpgate {

// The RMS that a graph's fills want of each node's result.
class Targets {
 public:
  explicit Targets(const Graph& graph);

  // 1, after any constant factor that follows the node, such as attention's scale.
  double balanced(const FillPlan& plan) const;

  // The same, but many times that for the last sum with an input to scale before an op that
  // saturates.
  double saturating(const FillPlan& plan) const;

  // near-overflow pushes the sums that feed an activation, or else the last sum, or else the first
  // node; and keeps the rest small enough for the results to fit.
  bool is_pushed(const Node& node) const;
  double near_overflow(const FillPlan& plan) const;
  double ceiling() const;

 private:
  bool feeds_activation(const Node& node) const;

  const Graph& graph_;
  std::vector<std::vector<size_t>> consumers_;
  std::set<const Node*> before_saturation_;
  bool is_narrow_;
  const Node* last_sum_ = nullptr;
  bool has_activation_ = false;
};

}  // namespace ulpgate
