#include "reference/ops/eltwise/functions.hpp"

#include <array>
#include <cmath>

#include "core/simd/loop.hpp"
#include "reference/math/exp.hpp"
#include "reference/math/log.hpp"
#include "reference/math/normal_cdf.hpp"

namespace ulpgate {
namespace {

using C = Coefficients;

template <double (*function)(double, C)>
void vectorised(const double* x, int64_t count, C c, double* y) {
  simd_for(count, [=](int64_t i) { y[i] = function(x[i], c); });
}

// Keeps a NaN.
double clamp(double x, double low, double high) { return smaller(high, larger(low, x)); }
double sigmoid(double x) { return 1 / (1 + portable_exp(-x)); }
double softplus(double x) { return larger(0, x) + portable_log1p(portable_exp(-std::abs(x))); }

double abs_of(double x, C /*c*/) { return std::abs(x); }
double square_of(double x, C /*c*/) { return x * x; }
double sqrt_of(double x, C /*c*/) { return std::sqrt(x); }
double round_of(double x, C /*c*/) { return std::nearbyint(x); }
double exp_of(double x, C /*c*/) { return portable_exp(x); }
double log_of(double x, C /*c*/) { return portable_log(x); }
double logistic(double x, C /*c*/) { return sigmoid(x); }
double relu(double x, C c) { return x <= 0 ? gated(x, c.alpha) : x; }
double linear(double x, C c) { return c.alpha * x + c.beta; }
double pow_of(double x, C c) { return c.alpha * std::pow(x, c.beta); }
double clip(double x, C c) { return clamp(x, c.alpha, c.beta); }
double hardsigmoid(double x, C c) { return clamp(linear(x, c), 0, 1); }
double hardswish(double x, C c) { return gated(x, hardsigmoid(x, c)); }
double swish(double x, C c) { return gated(x, sigmoid(c.alpha * x)); }
double soft_relu(double x, C c) { return softplus(c.alpha * x) / c.alpha; }
double gelu_erf(double x, C /*c*/) { return gated(x, normal_cdf(x)); }

// Near 0, where 1 - exp(-2x) cancels, this is a convergent of Lambert's continued fraction.
double tanh_of(double x, C /*c*/) {
  const double s = x * x;
  const double near = x * (2027025 + s * (270270 + s * (6930 + s * 36))) /
                      (2027025 + s * (945945 + s * (51975 + s * (630 + s))));
  const double power = portable_exp(-2 * std::abs(x));
  return std::abs(x) < 0.375 ? near : std::copysign((1 - power) / (1 + power), x);
}

// With t = tanh(x / 2), exp(x) - 1 is 2t / (1 - t), which does not cancel.
double elu(double x, C c) {
  const double t = tanh_of(x / 2, c);
  return x > 0 ? x : c.alpha * (2 * t / (1 - t));
}

// With p = exp(x), tanh(log(1 + p)) is 1 / (1 + 2 / (p * (p + 2))).
double mish(double x, C /*c*/) {
  const double power = portable_exp(x);
  return gated(x, 1 / (1 + 2 / (power * (power + 2))));
}

// (1 + tanh(t)) / 2 is sigmoid(2t), which does not cancel.
double gelu_tanh(double x, C /*c*/) {
  return gated(x, sigmoid(2 * sqrt_2_over_pi * (x + gelu_cubic * x * x * x)));
}

// The factors are those of docs/verdict.md. The slope of every gated function peaks below 1.13,
// and hardswish's is set from its coefficients.
constexpr std::array<Function, 21> function_table{{
    {"abs", vectorised<abs_of>, Accuracy::exact, 0, 1, "0"},
    {"square", vectorised<square_of>, Accuracy::exact, 0, 0, "0"},
    {"round", vectorised<round_of>, Accuracy::exact, 0, 0, "0"},
    {"relu", vectorised<relu>, Accuracy::exact, 0, 0, "0"},
    {"clip", vectorised<clip>, Accuracy::exact, 0, 0, "0"},
    {"clip_v2", vectorised<clip>, Accuracy::exact, 0, 0, "0"},
    {"linear", vectorised<linear>, Accuracy::affine, 1, 0, "1"},
    {"hardsigmoid", vectorised<hardsigmoid>, Accuracy::absolute, 4, 0, "0"},
    {"hardswish", vectorised<hardswish>, Accuracy::of_input, 4, 2, "0"},
    {"sqrt", vectorised<sqrt_of>, Accuracy::ulps, 2, 0, "0"},
    {"exp", vectorised<exp_of>, Accuracy::ulps, exp_factor, 0, "0"},
    {"tanh", vectorised<tanh_of>, Accuracy::ulps, 8, 0, "0"},
    {"logistic", vectorised<logistic>, Accuracy::ulps, 8, 0, "0"},
    {"gelu_erf", vectorised<gelu_erf>, Accuracy::of_input, 16, 1.13, "0"},
    {"gelu_tanh", vectorised<gelu_tanh>, Accuracy::of_input, 16, 1.13, "0"},
    {"swish", vectorised<swish>, Accuracy::of_input, 16, 1.13, "1"},
    {"mish", vectorised<mish>, Accuracy::of_input, 16, 1.13, "0"},
    {"log", vectorised<log_of>, Accuracy::absolute, log_factor, 0, "0"},
    {"elu", vectorised<elu>, Accuracy::absolute, 256, 0, "1"},
    {"soft_relu", vectorised<soft_relu>, Accuracy::absolute, 256, 0, "1"},
    {"pow", vectorised<pow_of>, Accuracy::power, 16, 0, "1"},
}};

}  // namespace

std::span<const Function> eltwise_functions() { return function_table; }

}  // namespace ulpgate
