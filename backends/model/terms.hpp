#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "backends/model/setup.hpp"

namespace ulpgate::model {

// One value for each of the sums that are added side by side.
constexpr size_t max_lanes = 64;
using Lanes = std::array<double, max_lanes>;

// The terms that a tensor core adds at once.
constexpr int64_t tensor_core_block = 8;

// Terms first, first + step, ...
struct Run {
  int64_t first;
  int64_t count;
  int64_t step = 1;
};

// The terms of one sum or of a tile of sums. Every kernel that adds describes its terms this way,
// so each order and each accumulator is written once.
class Terms {
 public:
  Terms(int64_t term_count, size_t lane_count) : count(term_count), lanes(lane_count) {}
  virtual ~Terms() = default;

  // Term k of each sum, not rounded.
  virtual void fetch(int64_t k, Lanes& terms) const = 0;
  // The serial sum of a run in the processor's own f32, which is many times faster than a Format.
  virtual void add_in_f32(Run run, Lanes& sums) const = 0;

  const int64_t count;
  const size_t lanes;
  int64_t exact_in_f32 = 0;  // So many terms in a row are known to add up exactly in f32
};

// The sum of the terms in a run of step 1.
void add_in_order(const Summation& summation, const Terms& terms, Run run, Lanes& sums);

}  // namespace ulpgate::model
