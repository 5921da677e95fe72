#include "backends/model/eltwise.hpp"

#include <array>
#include <cmath>
#include <map>
#include <numbers>

#include "backends/model/extremes.hpp"
#include "backends/model/faults.hpp"
#include "backends/model/kernels.hpp"
#include "core/error.hpp"

namespace ulpgate::model {
namespace {

template <class Real>
Real clip(Real x, Real low, Real high) {
  return smaller(larger(x, low), high);
}

template <class Real>
Real gelu_tanh(Real x) {
  const auto root = static_cast<Real>(std::numbers::sqrt2 * std::numbers::inv_sqrtpi);
  return gated(x, (1 + std::tanh(root * x * (1 + static_cast<Real>(0.044715) * x * x))) / 2);
}

template <class R>
Function<R> function_named(const std::string& alg) {
  static const std::map<std::string, Function<R>> functions{
      {"abs", [](R x, R, R) { return std::abs(x); }},
      {"exp", [](R x, R, R) { return std::exp(x); }},
      {"log", [](R x, R, R) { return std::log(x); }},
      {"sqrt", [](R x, R, R) { return std::sqrt(x); }},
      {"square", [](R x, R, R) { return x * x; }},
      {"tanh", [](R x, R, R) { return std::tanh(x); }},
      {"logistic", [](R x, R, R) { return logistic(x); }},
      {"gelu_erf",
       [](R x, R, R) { return gated(x, std::erfc(-x / std::numbers::sqrt2_v<R>) / 2); }},
      {"gelu_tanh", [](R x, R, R) { return gelu_tanh(x); }},
      {"mish", [](R x, R, R) { return gated(x, std::tanh(soft_relu<R>(x, 1))); }},
      {"round", [](R x, R, R) { return std::nearbyint(x); }},
      {"relu", [](R x, R alpha, R) { return x <= 0 ? gated(x, alpha) : x; }},
      {"elu", [](R x, R alpha, R) { return x > 0 ? x : alpha * std::expm1(x); }},
      {"swish", [](R x, R alpha, R) { return gated(x, logistic(alpha * x)); }},
      {"soft_relu", [](R x, R alpha, R) { return soft_relu(x, alpha); }},
      {"linear", [](R x, R alpha, R beta) { return alpha * x + beta; }},
      {"pow", [](R x, R alpha, R beta) { return alpha * std::pow(x, beta); }},
      {"clip", clip<R>},
      {"clip_v2", clip<R>},
      {"hardsigmoid", [](R x, R alpha, R beta) { return clip<R>(alpha * x + beta, 0, 1); }},
      {"hardswish", [](R x, R alpha, R beta) { return gated(x, clip<R>(alpha * x + beta, 0, 1)); }},
  };
  const auto found = functions.find(alg);
  if (found == functions.end()) throw Unsupported("the model has no function '{}'", alg);
  return found->second;
}

template <class Real>
void apply(const Call& call, Function<Real> function) {
  const View src = call.src().coalesced();
  const View dst = call.dst().coalesced();
  // The text of an attribute stands for an f32, however many digits it has.
  const Real alpha = static_cast<float>(call.attrs.real("alpha"));
  const Real beta = static_cast<float>(call.attrs.real("beta"));
  call.for_each_piece(dst.count(), [&](int64_t first, int64_t end) {
    std::array<Real, piece_size> piece;
    const std::span<Real> values = std::span(piece).first(end - first);
    call.load(src, first, values);
    for (Real& value : values) value = function(value, alpha, beta);
    call.store(dst, first, values);
  });
}

}  // namespace

Function<float> eltwise_function(const std::string& alg) { return function_named<float>(alg); }

void eltwise(const Call& call) {
  const std::string& alg = call.attrs.text("alg");
  if (const Function<float> faulty = faulty_function(call, alg)) {
    apply(call, faulty);
  } else if (call.arithmetic.functions_in_f64 || call.src().dtype == DType::s32) {
    apply(call, function_named<double>(alg));
  } else {
    apply(call, function_named<float>(alg));
  }
}

}  // namespace ulpgate::model
