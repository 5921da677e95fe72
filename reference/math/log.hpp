#pragma once

#include <bit>
#include <cfloat>
#include <numbers>

#include "reference/math/exp.hpp"

namespace ulpgate {

// log(x) to a few ULPs of fp64, on the terms of portable_exp.
inline double portable_log(double x) {
  // With s = (m - 1) / (m + 1), log(m) is 2 * (s + s^3 / 3 + s^5 / 5 + ...).
  constexpr auto series = [] {
    std::array<double, 10> coefficients{};
    for (size_t i = 0; i < coefficients.size(); ++i) {
      coefficients[i] = 2 / static_cast<double>(2 * i + 3);
    }
    return coefficients;
  }();

  const bool is_subnormal = x < DBL_MIN;
  const auto bits = std::bit_cast<uint64_t>(is_subnormal ? x * 0x1p54 : x);
  // x is m * 2^power, with m between sqrt(1/2) and sqrt(2).
  constexpr auto one = std::bit_cast<uint64_t>(1.0);
  const uint64_t exponent =
      (bits + one - std::bit_cast<uint64_t>(std::numbers::sqrt2 / 2)) & exponent_bits;
  const auto m = std::bit_cast<double>(bits - exponent + one);
  const double biased = std::bit_cast<double>(exponent >> 52 | std::bit_cast<uint64_t>(0x1p52));
  const double power = biased - (0x1p52 + 1023) - (is_subnormal ? 54 : 0);
  const double s = (m - 1) / (m + 1);
  const double tail = s * s * s * polynomial(series, s * s) + power * ln2_low;
  const double result = power * ln2_high + (2 * s + tail);
  return x > 0 ? (x < infinity ? result : x) : (x == 0 ? -infinity : not_a_number);
}

// log(1 + x), for x from 0 to 1. The second term is what the sum has rounded away.
inline double portable_log1p(double x) {
  const double sum = 1 + x;
  return portable_log(sum) + (x - (sum - 1)) / sum;
}

}  // namespace ulpgate
