#pragma once

#include <span>
#include <string_view>

#include "reference/estimate.hpp"
#include "reference/ops/eltwise/functions.hpp"

namespace ulpgate {

struct Derivative {
  // Gives each slope, and as its bound the error that a legal f32 formula makes in it, in units of
  // u = 2^-24 and with the function's usual accuracy.
  using Map = void (*)(const double* x, int64_t count, Coefficients coefficients,
                       EstimateStrip& slopes);

  std::string_view name;
  Map of_argument;
  Map of_result;  // nullptr unless the result alone tells the slope
  // Whether comparisons choose the formula, so that a NaN may take either branch.
  bool has_branches;
};

std::span<const Derivative> eltwise_derivatives();
// nullptr for a function that has none.
const Derivative* find_derivative(std::string_view name);

}  // namespace ulpgate
