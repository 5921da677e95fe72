#pragma once

#include <array>
#include <cstddef>

namespace ulpgate {

// From the constant term up. The odd and the even terms make two chains, which run side by side.
template <size_t size>
  requires(size % 2 == 0)
double polynomial(const std::array<double, size>& coefficients, double x) {
  const double square = x * x;
  double even = coefficients[size - 2];
  double odd = coefficients[size - 1];
#pragma GCC unroll 16
  for (size_t i = size - 2; i > 0; i -= 2) {
    even = even * square + coefficients[i - 2];
    odd = odd * square + coefficients[i - 1];
  }
  return even + odd * x;
}

}  // namespace ulpgate
