#pragma once

#include <optional>

#include "reference/estimate.hpp"
#include "reference/recipe.hpp"

namespace ulpgate {

// Stores estimates in a view, rounded to its type.
class Keeper : public Sink {
 public:
  // With `noise`, each value is first moved by about its bound.
  explicit Keeper(View into, std::optional<Random> noise = std::nullopt)
      : into_(std::move(into)), noise_(noise) {}

  void open(const Dims& order) override { into_ = into_.permuted(order).coalesced(); }
  void take(int64_t first, int64_t count, Estimates estimates) override;

 private:
  View into_;
  std::optional<Random> noise_;
};

// For estimates that nothing needs.
class Discard : public Sink {
 public:
  void open(const Dims& /*order*/) override {}
  void take(int64_t /*first*/, int64_t /*count*/, Estimates /*estimates*/) override {}
};

// Evaluates a node into the views that `context` has for its outputs.
void evaluate_into_views(const Context& context, const Node& node,
                         std::optional<Random> noise = std::nullopt);

}  // namespace ulpgate
