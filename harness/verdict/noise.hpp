#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "harness/result.hpp"
#include "harness/verdict/slices.hpp"
#include "harness/verdict/store_rule.hpp"

namespace ulpgate {

// The slice that has used most of its allowance so far.
struct NoisiestSlice {
  int64_t slice = 0;
  double ratio = 0;  // Both are multiples of the slice's expected error
  double allowed = 0;

  void offer(const NoisiestSlice& other);
  bool fails() const { return ratio > allowed; }
  void report(OutputResult& result) const;
};

// An op's noise, and the rounding to f32 on the way to the store.
inline double noise_before_store(double value, double noise) {
  return noise + 0x1p-24 * std::abs(value) + 0x1p-149;
}

// The noise test, for an output whose op gives each element's expected error.
class NoiseMeter {
 public:
  NoiseMeter(const Dims& dims, const Dims& order, const StoreRule& rule);

  // From any thread.
  void add(int64_t first, int64_t count, Estimates estimates, const double* got);
  void report(OutputResult& result);

 private:
  struct alignas(64) Part {  // One thread's
    double squares = 0;
    double peak = 0;
    bool is_used = false;
  };

  SliceSums& slices();

  Dims dims_;
  Dims order_;
  const StoreRule& rule_;
  std::vector<Part> parts_;
  std::once_flag has_slices_;
  std::optional<SliceSums> slices_;  // Made only once an element exceeds its expected error
};

}  // namespace ulpgate
