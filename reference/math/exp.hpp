#pragma once

#include <array>
#include <bit>

#include "core/float_math.hpp"
#include "reference/math/polynomial.hpp"

namespace ulpgate {

constexpr double ln2_high = 0x1.62e42feep-1;  // Short enough for its multiples to be exact
constexpr double ln2_low = 0x1.a39ef35793c76p-33;

// exp(x) to about 1 ULP of fp64, for use inside simd_for. Unlike the C library's and Highway's, it
// gives the same bits with and without FMA. Past +-700, far outside f32, it is infinity or 0.
inline double portable_exp(double x) {
  constexpr double log2_e = 0x1.71547652b82fep0;
  // From the square on.
  constexpr auto taylor = [] {
    std::array<double, 12> coefficients{0.5};
    for (size_t i = 1; i < coefficients.size(); ++i) {
      coefficients[i] = coefficients[i - 1] / static_cast<double>(i + 2);
    }
    return coefficients;
  }();
  constexpr double reach = 700;

  const double held = smaller(reach, larger(-reach, x));
  const double shifted = held * log2_e + rounding_shift;
  const double power = shifted - rounding_shift;
  const double rest = (held - power * ln2_high) - power * ln2_low;
  const double near_one = 1 + (rest + rest * rest * polynomial(taylor, rest));
  const double result =
      near_one * std::bit_cast<double>((std::bit_cast<uint64_t>(shifted) + 1023) << 52);
  return x > reach ? infinity : x < -reach ? 0 : result;
}

}  // namespace ulpgate
