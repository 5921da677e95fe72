#pragma once

#include "reference/estimate.hpp"

namespace ulpgate {

// Stores estimates in a view, rounded to its type.
class Keeper : public Sink {
 public:
  explicit Keeper(View into) : into_(std::move(into)) {}

  void open(const Dims& order) override { into_ = into_.permuted(order).coalesced(); }
  void take(int64_t first, int64_t count, Estimates estimates) override {
    into_.write(first, count, estimates.value);
  }

 private:
  View into_;
};

// For estimates that nothing needs.
class Discard : public Sink {
 public:
  void open(const Dims& /*order*/) override {}
  void take(int64_t /*first*/, int64_t /*count*/, Estimates /*estimates*/) override {}
};

// Evaluates a node into the views that `context` has for its outputs.
void evaluate_into_views(const Context& context, const Node& node);

}  // namespace ulpgate
