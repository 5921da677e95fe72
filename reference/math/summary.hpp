#pragma once

#include <cstdint>

#include "core/float_math.hpp"
#include "core/simd/loop.hpp"

namespace ulpgate {

// What the limit of a sum needs to know about its terms. Only `sum` sees those that are not finite.
struct Summary {
  double sum = 0;
  double magnitude = 0;  // The sum of |term|
  double squares = 0;
  double largest = 0;
  double grain = infinity;  // The largest power of two that divides every term
  double nonzero = 0;
  uint64_t bits = 0;  // All terms, or-ed
  double reach = 0;   // No partial sum, in the order of the walk, is larger

  // For terms that come after these, and for terms that alternate with them.
  void append(const Summary& later);
  void interleave(const Summary& other);
  // Whether a few terms outweigh the rest. mean|x|^2 / mean(x^2) is 1/3 for squares of normal
  // values, and 0.37 for their powers of e.
  bool is_peaked() const { return magnitude * magnitude < 0.2 * nonzero * squares; }
  // The most significant bits that any term needs.
  int precision() const;
};

// Summaries of the columns of a table, which arrives a few rows at a time. Each column is summed
// from top to bottom, so the vector width changes no bit.
struct ColumnSummaries {
  // No target has more fp64 lanes.
  static constexpr int64_t lanes = 8;

  StripOf<double> sum, magnitude, squares, largest, grain, nonzero, bits, reach;

  void reset(int64_t columns);
  // Adds a dense table to the columns from `first` on, which is a multiple of `lanes`. Reads up to
  // `lanes` elements past the table, and spoils the columns up to the next such multiple.
  void add(const double* table, int64_t rows, int64_t columns, int64_t first = 0);
  Summary operator[](int64_t column) const;
};

}  // namespace ulpgate
