#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "core/simd/loop.hpp"
#include "core/view.hpp"
#include "harness/result.hpp"

// What a report draws of a failing output: how large its errors are, and where they lie.
namespace ulpgate {

// The bins of OutputResult::ulp_histogram. Bin 0 is not counted: it holds all the rest.
class UlpHistogram {
 public:
  // Takes what the screen leaves in Screened::excess.
  void add(const int64_t* excess, int64_t count);
  // Errors that the screen could not measure.
  void add(const double* ulps, int64_t count);
  void merge(const UlpHistogram& other);
  std::vector<int64_t> bins(int64_t elements) const;

 private:
  static constexpr int open_bin = 25;  // Past 2^23 ULPs, nothing of an f32 is left

  std::array<int64_t, open_bin + 2> counts_{};
};

// The cells of an ErrorMap.
class ErrorCells {
 public:
  // Of a tensor that is walked with its axes in this order.
  ErrorCells(const Dims& dims, const Dims& order);

  int64_t size() const { return down_ * across_; }
  // The cell of each element of a piece of the walk.
  void locate(int64_t first, int64_t count, StripOf<int32_t>& cells) const;
  ErrorMap map(const std::vector<int64_t>& wrong_by_cell) const;

 private:
  int64_t rows_;
  int64_t columns_;
  int64_t down_;
  int64_t across_;
  View indices_;  // Has no memory: an element's offset is its row-major index
};

}  // namespace ulpgate
