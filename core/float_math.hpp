#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "core/dtype.hpp"

// Branch-free helpers that vectorise inside simd_for.
namespace ulpgate {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

constexpr uint64_t exponent_bits = 0x7ffULL << 52;
constexpr uint64_t fraction_bits = (1ULL << 52) - 1;

// Adding and subtracting this many steps rounds to a whole number of steps.
constexpr double rounding_shift = 0x1.8p52;

inline bool is_finite(double x) { return std::abs(x) < infinity; }
// The same bits, but for a NaN's and a zero's sign.
inline bool is_same(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }
// Both give `b` if either is NaN.
inline double larger(double a, double b) { return a > b ? a : b; }
inline double smaller(double a, double b) { return a < b ? a : b; }

// The power of two at or below |x|.
inline double binade(double x) {
  return std::bit_cast<double>(std::bit_cast<uint64_t>(x) & exponent_bits);
}

// The largest power of two that divides x; infinite for zero.
inline double grain_of(double x) {
  const double magnitude = std::abs(x);
  const auto bits = std::bit_cast<uint64_t>(magnitude);
  const double lowest = magnitude - std::bit_cast<double>(bits & (bits - 1));
  const double grain = magnitude == binade(x) ? magnitude : lowest;
  return magnitude == 0 ? infinity : grain;
}

// The values of a type, for rounding to it without looking the type up.
struct Grid {
  double min_binade;
  double max_binade;
  double step;  // The gap between values in [1, 2)
  double lowest;
  double max;

  explicit Grid(DType dtype) {
    const DTypeInfo& type = info(dtype);
    min_binade = type.min_normal;
    max_binade = type.is_float ? binade(type.max) : 1;
    step = type.is_float ? 1 / static_cast<double>(int64_t{1} << (type.precision - 1)) : 1;
    lowest = type.lowest;
    max = type.max;
  }

  double gap(double x) const { return smaller(larger(binade(x), min_binade), max_binade) * step; }

  // To nearest even, with no regard to the range. Not for f64.
  double round(double x) const {
    const double shift = gap(x) * rounding_shift;
    return (x + shift) - shift;
  }
};

}  // namespace ulpgate
