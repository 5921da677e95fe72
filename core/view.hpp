#pragma once

#include <cstddef>

#include "core/dims.hpp"
#include "core/dtype.hpp"

namespace ulpgate {

// A strided window on memory that it does not own. An index counts elements in row-major order
// of `dims`, so permuting a view changes the order in which it is walked.
struct View {
  DType dtype = DType::f32;
  Dims dims;
  Dims strides;
  std::byte* data = nullptr;

  int64_t count() const { return element_count(dims); }
  std::byte* address(int64_t index) const;
  double get(int64_t index) const { return load_element(dtype, address(index)); }
  void set(int64_t index, double value) const { store_element(dtype, address(index), value); }

  // Elements first to first + count - 1. Fastest on a coalesced view.
  void read(int64_t first, int64_t count, double* values) const;
  void write(int64_t first, int64_t count, const double* values) const;
  void write(int64_t first, int64_t count, const float* values) const;

  View permuted(const Dims& order) const;
  // Repeated by NumPy's rule, with strides of zero.
  View broadcast(const Dims& to) const;
  // Repeats each element, so that every extent grows by a whole factor (aligned at the last axis).
  // Axes are split and merged, so only the order of the result's elements has a meaning.
  View stretched(const Dims& to) const;
  View sliced(int64_t axis, int64_t first, int64_t extent) const;
  // The same elements in the same order, with as few axes as possible.
  View coalesced() const;
  // The same, in the order in which they lie in memory.
  View in_memory_order() const;
};

// Converts where the types differ. Both views have the same dims.
void copy(const View& from, const View& to);

}  // namespace ulpgate
