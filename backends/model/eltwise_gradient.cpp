#include <array>
#include <cmath>
#include <map>
#include <numbers>
#include <string>

#include "backends/model/eltwise.hpp"
#include "backends/model/faults.hpp"
#include "backends/model/kernels.hpp"

namespace ulpgate::model {
namespace {

using Slope = Function<float>;
using Slopes = std::map<std::string, Slope>;

constexpr float root = std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>;

float tanh_slope(float y) { return 1 - y * y; }
float logistic_slope(float y) { return y * (1 - y); }
float relu(float x, float alpha, float /*beta*/) { return x > 0 ? 1 : alpha; }
float clip_v2(float x, float alpha, float beta) { return x > alpha && x < beta ? 1 : 0; }

float swish(float x, float alpha, float /*beta*/) {
  const float gate = logistic(alpha * x);
  return gate + gated(alpha * x, logistic_slope(gate));
}

float gelu_erf(float x, float /*alpha*/, float /*beta*/) {
  return (1 + std::erf(x / std::numbers::sqrt2_v<float>)) / 2 +
         gated(x, std::exp(-x * x / 2) * root / 2);
}

float gelu_tanh(float x, float /*alpha*/, float /*beta*/) {
  const float y = std::tanh(root * x * (1 + 0.044715F * x * x));
  return (1 + y + gated(root * x * (1 + 3 * 0.044715F * x * x), tanh_slope(y))) / 2;
}

float mish(float x, float /*alpha*/, float /*beta*/) {
  const float gate = std::tanh(soft_relu(x, 1.0F));
  return gate + gated(x, logistic(x) * tanh_slope(gate));
}

float hard(float line, float inside, float above) {
  return line >= 1 ? above : line > 0 ? inside : 0;
}

const Slopes& slopes_at_argument() {
  using F = float;
  static const Slopes slopes{
      {"abs", [](F x, F, F) { return x == 0 ? 0 : std::copysign(1.0F, x); }},
      {"exp", [](F x, F, F) { return std::exp(x); }},
      {"log", [](F x, F, F) { return 1 / x; }},
      {"sqrt", [](F x, F, F) { return 0.5F / std::sqrt(x); }},
      {"square", [](F x, F, F) { return 2 * x; }},
      {"tanh", [](F x, F, F) { return tanh_slope(std::tanh(x)); }},
      {"logistic", [](F x, F, F) { return logistic_slope(logistic(x)); }},
      {"gelu_erf", gelu_erf},
      {"gelu_tanh", gelu_tanh},
      {"mish", mish},
      {"relu", relu},
      {"elu", [](F x, F alpha, F) { return x > 0 ? 1 : alpha * std::exp(x); }},
      {"swish", swish},
      {"soft_relu", [](F x, F alpha, F) { return logistic(alpha * x); }},
      {"linear", [](F, F alpha, F) { return alpha; }},
      {"pow",
       [](F x, F alpha, F beta) { return beta == 0 ? 0 : alpha * beta * std::pow(x, beta - 1); }},
      {"clip", [](F x, F alpha, F beta) { return x > alpha && x <= beta ? 1.0F : 0.0F; }},
      {"clip_v2", clip_v2},
      {"hardsigmoid", [](F x, F alpha, F beta) { return hard(alpha * x + beta, alpha, 0); }},
      {"hardswish",
       [](F x, F alpha, F beta) { return hard(alpha * x + beta, 2 * alpha * x + beta, 1); }},
  };
  return slopes;
}

const Slopes& slopes_at_result() {
  using F = float;
  static const Slopes slopes{
      {"exp", [](F y, F, F) { return y; }},
      {"sqrt", [](F y, F, F) { return 0.5F / y; }},
      {"tanh", [](F y, F, F) { return tanh_slope(y); }},
      {"logistic", [](F y, F, F) { return logistic_slope(y); }},
      {"relu", relu},
      {"elu", [](F y, F alpha, F) { return y > 0 ? 1 : y + alpha; }},
      {"clip_v2", clip_v2},
  };
  return slopes;
}

Slope faulty_slope(const Call& call, const std::string& alg) {
  using F = float;
  if (call.has("gelu-gradients-swapped") && alg.starts_with("gelu"))
    return alg == "gelu_erf" ? gelu_tanh : gelu_erf;
  if (call.has("relu-gradient-open-at-zero") && alg == "relu")
    return [](F x, F alpha, F) { return x >= 0 ? 1 : alpha; };
  if (call.has("result-taken-for-argument") && call.input("fwd_dst") != nullptr)
    return slopes_at_argument().at(alg);
  if (call.has("logistic-gradient-overflows") && alg == "logistic")
    return [](F x, F, F) { return std::exp(-x) / ((1 + std::exp(-x)) * (1 + std::exp(-x))); };
  if (call.has("tanh-gradient-from-bf16") && alg == "tanh") {
    return [](F x, F, F) { return tanh_slope(to_bf16(std::tanh(x))); };
  }
  return nullptr;
}

}  // namespace

void eltwise_bwd(const Call& call) {
  const std::string& alg = call.attrs.text("alg");
  const View* result = call.input("fwd_dst");
  const Slope faulty = faulty_slope(call, alg);
  const Slope slope = faulty != nullptr
                          ? faulty
                          : (result != nullptr ? slopes_at_result() : slopes_at_argument()).at(alg);
  const Dims& dims = call.dst().dims;
  const View kept = (result != nullptr ? *result : call.src()).broadcast(dims).coalesced();
  const View diff_dst = call.inputs.at("diff_dst").broadcast(dims).coalesced();
  const View dst = call.dst().coalesced();
  const auto alpha = static_cast<float>(call.attrs.real("alpha"));
  const auto beta = static_cast<float>(call.attrs.real("beta"));
  call.for_each_piece(dst.count(), [&](int64_t first, int64_t end) {
    std::array<float, piece_size> x;
    std::array<float, piece_size> piece;
    const std::span<float> dy = std::span(piece).first(end - first);
    call.load(kept, first, std::span(x).first(dy.size()));
    call.load(diff_dst, first, dy);
    for (size_t i = 0; i < dy.size(); ++i) dy[i] *= slope(x[i], alpha, beta);
    call.store(dst, first, dy);
  });
}

}  // namespace ulpgate::model
