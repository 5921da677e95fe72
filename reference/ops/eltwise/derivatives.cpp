#include "reference/ops/eltwise/derivatives.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "reference/math/exp.hpp"
#include "reference/math/log.hpp"
#include "reference/math/normal_cdf.hpp"

// Each error follows from what the forward pass allows its functions: exp, tanh and logistic err by
// 8 ULPs, which is 16u of their value, and a division or a root by 4u.
namespace ulpgate {
namespace {

using C = Coefficients;

struct Slope {
  double value;
  double error = 0;  // In units of u. With none, the gradient is one IEEE multiplication.
};

template <Slope (*slope)(double, C)>
void vectorised(const double* x, int64_t count, C c, EstimateStrip& out) {
  simd_for(count, [=, &out](int64_t i) {
    const Slope at = slope(x[i], c);
    out.value[i] = at.value;
    out.bound[i] = at.error;
  });
}

Slope relative(double value, double error) { return {value, error * std::abs(value)}; }

// s = logistic(t), and its slope s * (1 - s), which does not cancel here.
struct Logistic {
  double value;
  double slope;

  explicit Logistic(double t) {
    const double power = portable_exp(-std::abs(t));
    const double upper = 1 / (1 + power);
    value = t < 0 ? power * upper : upper;
    slope = power * upper * upper;
  }
};

Slope abs_of(double x, C /*c*/) { return {x > 0 ? 1.0 : x < 0 ? -1.0 : 0.0}; }
Slope square_of(double x, C /*c*/) { return relative(2 * x, 1); }
Slope relu(double x, C c) { return {x > 0 ? 1 : c.alpha}; }
Slope clip(double x, C c) { return {((x > c.alpha) & (x <= c.beta)) ? 1.0 : 0.0}; }
Slope clip_v2(double x, C c) { return {((x > c.alpha) & (x < c.beta)) ? 1.0 : 0.0}; }
Slope linear(double /*x*/, C c) { return {c.alpha}; }
Slope sqrt_of(double x, C /*c*/) { return relative(0.5 / std::sqrt(x), 8); }
Slope log_of(double x, C /*c*/) { return relative(1 / x, 4); }
Slope exp_of(double x, C /*c*/) { return relative(portable_exp(x), 16); }

// 1 - y^2 has twice the error of y, which is 8u near 1.
Slope tanh_of(double x, C /*c*/) { return {4 * Logistic(2 * x).slope, 20}; }

// y * (1 - y) has at most the error of y.
Slope logistic(double x, C /*c*/) {
  const Logistic y(x);
  return {y.slope, 20 * y.value};
}

// It may be taken from y + alpha, with the error of y.
Slope elu(double x, C c) {
  const double below = c.alpha * portable_exp(x);
  return {x > 0 ? 1 : below, x > 0 ? 0 : 256 * larger(std::abs(c.alpha), 1)};
}

// The argument alpha * x is rounded.
Slope soft_relu(double x, C c) {
  const Logistic y(c.alpha * x);
  return {y.value, 20 * y.value + 2 * gated(std::abs(c.alpha * x), y.slope)};
}

// Each of these four is gate + x * gate'. The error of the gate reaches the second part times
// `lever`, until the gate has saturated in f32.
Slope gate_slope(double gate, double lever, double opening) {
  return {gate + gated(lever, opening), 16 * (1 + smaller(std::abs(lever), 64))};
}

Slope swish(double x, C c) {
  const Logistic gate(c.alpha * x);
  return gate_slope(gate.value, c.alpha * x, gate.slope);
}

Slope gelu_tanh(double x, C /*c*/) {
  const Logistic gate(2 * sqrt_2_over_pi * (x + gelu_cubic * x * x * x));
  return gate_slope(gate.value, sqrt_2_over_pi * (x + 3 * gelu_cubic * x * x * x), 2 * gate.slope);
}

Slope gelu_erf(double x, C /*c*/) {
  const double density = portable_exp(-x * x / 2) * sqrt_2_over_pi / 2;
  return gate_slope(normal_cdf(x) + gated(x, density), 1, 0);
}

// With s = logistic(x) and c = 1 - s, the gate tanh(softplus(x)) is (1 - c^2) / (1 + c^2).
Slope mish(double x, C /*c*/) {
  const double s = Logistic(x).value;
  const double c = Logistic(-x).value;
  const double inverse = 1 / (1 + c * c);
  return gate_slope(s * (1 + c) * inverse, x, 4 * s * c * c * inverse * inverse);
}

// Within the rounding of alpha * x + beta of a kink, the slope of either side is legal.
Slope with_kinks(double x, C c, double inside, double above, double error) {
  const double line = c.alpha * x + c.beta;
  const double doubt = 0x1p-22 * (std::abs(c.alpha * x) + std::abs(c.beta));
  const double distance = smaller(std::abs(line), std::abs(line - 1));
  const bool is_at_kink = (distance <= smaller(doubt, 0x1p100)) & (c.alpha != 0);
  const bool is_inside = (line > 0) & (line < 1);
  const double jump = 0x1.01p24 * (std::abs(inside) + above);
  return {is_inside ? inside : line >= 1 ? above : 0, is_at_kink ? jump : is_inside ? error : 0};
}

Slope hardsigmoid(double x, C c) { return with_kinks(x, c, c.alpha, 0, std::abs(c.alpha)); }

Slope hardswish(double x, C c) {
  return with_kinks(x, c, 2 * c.alpha * x + c.beta, 1, 8 * (1 + std::abs(c.beta)));
}

// As the forward pow, with one more rounding of the exponent.
Slope pow_of(double x, C c) {
  if (c.beta == 0) return {0};
  const double power = std::pow(x, c.beta - 1);
  const double size = std::abs(power);
  const double amplified = size > 0 && size < infinity ? std::abs(portable_log(size)) : 0;
  return relative(c.alpha * c.beta * power, 24 + 3 * amplified);
}

// These take the result y. Multiplying their brackets out is legal.
Slope exp_from(double y, C /*c*/) { return {y}; }
Slope sqrt_from(double y, C /*c*/) { return relative(0.5 / y, 4); }
Slope tanh_from(double y, C /*c*/) { return {(1 - y) * (1 + y), 2 * (1 + y * y)}; }
Slope logistic_from(double y, C /*c*/) { return {y * (1 - y), 2 * (std::abs(y) + y * y)}; }
Slope elu_from(double y, C c) {
  return {y > 0 ? 1 : y + c.alpha, y > 0 ? 0 : std::abs(y) + c.alpha};
}

constexpr std::array<Derivative, 20> derivative_table{{
    {"abs", vectorised<abs_of>, nullptr, true},
    {"square", vectorised<square_of>, nullptr, false},
    {"relu", vectorised<relu>, vectorised<relu>, true},
    {"clip", vectorised<clip>, nullptr, true},
    {"clip_v2", vectorised<clip_v2>, vectorised<clip_v2>, true},
    {"linear", vectorised<linear>, nullptr, true},
    {"hardsigmoid", vectorised<hardsigmoid>, nullptr, true},
    {"hardswish", vectorised<hardswish>, nullptr, true},
    {"sqrt", vectorised<sqrt_of>, vectorised<sqrt_from>, false},
    {"exp", vectorised<exp_of>, vectorised<exp_from>, false},
    {"tanh", vectorised<tanh_of>, vectorised<tanh_from>, false},
    {"logistic", vectorised<logistic>, vectorised<logistic_from>, false},
    {"gelu_erf", vectorised<gelu_erf>, nullptr, false},
    {"gelu_tanh", vectorised<gelu_tanh>, nullptr, false},
    {"swish", vectorised<swish>, nullptr, false},
    {"mish", vectorised<mish>, nullptr, false},
    {"log", vectorised<log_of>, nullptr, false},
    {"elu", vectorised<elu>, vectorised<elu_from>, true},
    {"soft_relu", vectorised<soft_relu>, nullptr, false},
    {"pow", vectorised<pow_of>, nullptr, true},
}};

}  // namespace

std::span<const Derivative> eltwise_derivatives() { return derivative_table; }

const Derivative* find_derivative(std::string_view name) {
  const auto* found = std::ranges::find(derivative_table, name, &Derivative::name);
  return found == derivative_table.end() ? nullptr : found;
}

}  // namespace ulpgate
