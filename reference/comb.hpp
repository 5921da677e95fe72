#pragma once

#include <functional>

#include "reference/recipe.hpp"

namespace ulpgate {

// Sums in which only evenly spaced terms are live, so that each of them matters. The teeth move on
// from group to group and from draw to draw, until every place has been live.
class Comb {
 public:
  // For the groups along `axes` of the node's input. It has the `fewest` teeth if the draws that
  // this takes are cheap, and otherwise up to the `most` with which a lost one still shows.
  Comb(const FillPlan& plan, std::string_view role, const Dims& axes, int64_t fewest, int64_t most);

  int64_t teeth() const { return ceil_div(terms_, period_); }
  // `live` turns a uniform number from [0, 1) into a tooth.
  Recipe recipe(double dead, const std::function<double(double)>& live) const;
  bool is_affordable() const { return is_affordable_; }

 private:
  Dims axes_;
  int64_t terms_;
  int64_t period_;
  int64_t step_;  // How far the teeth move with each draw
  int64_t draw_;
  bool is_affordable_;
};

}  // namespace ulpgate
