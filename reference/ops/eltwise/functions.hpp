#pragma once

#include <cstdint>
#include <numbers>
#include <span>
#include <string_view>

namespace ulpgate {

struct Coefficients {
  double alpha;
  double beta;
};

// The constants of gelu_tanh.
constexpr double sqrt_2_over_pi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
constexpr double gelu_cubic = 0.044715;

// x * gate, which is 0 for a closed gate even if x is infinite.
inline double gated(double x, double gate) { return gate == 0 ? 0 : x * gate; }

// What a function's allowed error is a multiple of, with u = 2^-24. Plain ULPs do not suit those
// that good libraries compute as a difference or as a product with x.
enum class Accuracy : uint8_t {
  exact,     // At most one IEEE operation
  ulps,      // The f32 ULP of y, with a floor at the edge of underflow
  of_input,  // u * max(|y|, |x|)
  absolute,  // u * max(|y|, 1), in the function's own scale
  affine,    // u * |alpha * x|: the product is rounded before beta is added
  power,     // u * |y| * (1 + |ln y| / 8): the error of beta * log(x) is amplified by exp
};

// The factors that softmax shares.
constexpr double exp_factor = 8;
constexpr double log_factor = 256;

struct Function {
  std::string_view name;
  void (*map)(const double* x, int64_t count, Coefficients coefficients, double* y);
  Accuracy accuracy;
  double factor;
  // The steepest slope of a function that is not monotonic on each side of 0; otherwise 0.
  double slope;
  const char* default_alpha;
};

std::span<const Function> eltwise_functions();

}  // namespace ulpgate
