#include <algorithm>
#include <cmath>

#include "backends/model/faults.hpp"
#include "backends/model/fused/kernels.hpp"
#include "backends/model/fused/matrix.hpp"

namespace ulpgate::model {
namespace {

constexpr int64_t vector_width = 8;

Matrix project(const Call& call, std::string_view role) {
  Matrix src = Matrix::load(call, call.src());
  Matrix wei = Matrix::load(call, call.inputs.find(role)->second);
  if (call.has("mlp-input-tail-lost")) {
    src = src.some_columns(0, src.columns - src.columns % vector_width);
  }
  if (call.has("mlp-gate-from-tf32") && role == "wei") {
    round_to(tf32, src.values);
    round_to(tf32, wei.values);
  }
  Matrix sums = product(call, summation_narrowed_by(call, "mlp-up-acc-16-bits"), src, wei);
  if (call.has("mlp-projections-in-f16")) round_to(DType::f16, sums.values);
  return sums;
}

Function<float> activation_of(const Call& call) {
  const std::string& alg = call.attrs.text("alg");
  if (call.has("mlp-gelu-tanh-for-erf") && alg == "gelu_erf") return eltwise_function("gelu_tanh");
  if (call.has("mlp-swish-overflows") && alg == "swish") {
    return [](float x, float alpha, float) {
      return x * (std::exp(alpha * x) / (1 + std::exp(alpha * x)));
    };
  }
  return eltwise_function(alg);
}

Matrix hidden_units(const Call& call) {
  Matrix gate = project(call, "wei");
  Matrix hidden = project(call, "wei_up");
  if (call.has("mlp-gate-and-up-swapped")) std::swap(gate, hidden);
  if (call.has("mlp-gate-clamped")) {
    for (float& value : gate.values) value = std::min(value, 7.0F);
  }
  const Function<float> activation = activation_of(call);
  const auto alpha = static_cast<float>(call.attrs.real("alpha"));
  const auto beta = static_cast<float>(call.attrs.real("beta"));
  for (size_t i = 0; i < hidden.values.size(); ++i) {
    hidden.values[i] *= activation(gate.values[i], alpha, beta);
  }
  if (call.has("mlp-hidden-in-bf16")) round_to(DType::bf16, hidden.values);
  if (!call.arithmetic.fuse) round_to(parse_dtype(call.attrs.text("hidden_type")), hidden.values);
  if (call.has("mlp-hidden-unit-lost")) {
    for (int64_t row = 0; row < hidden.rows; ++row) hidden.row(row)[hidden.columns / 3] = 0;
  }
  if (!call.has("mlp-hidden-tail-lost")) return hidden;
  return hidden.some_columns(0, hidden.columns - hidden.columns % vector_width);
}

// Split-K that adds each part straight into a buffer of 16 bits.
Matrix product_with_narrow_carry(const Call& call, const Matrix& hidden, const Matrix& wei) {
  constexpr int64_t part = 64;
  Matrix sums(hidden.rows, wei.columns);
  for (int64_t first = 0; first < hidden.columns; first += part) {
    const Matrix some = hidden.some_columns(first, std::min(part, hidden.columns - first));
    multiply_add(call, {}, some, wei, first, sums);
    round_to(format_of_16_bits(call), sums.values);
  }
  return sums;
}

}  // namespace

void gated_mlp(const Call& call) {
  Matrix hidden = hidden_units(call);
  Matrix wei = Matrix::load(call, call.inputs.at("wei_down"));
  if (call.has("mlp-down-from-tf32")) {
    round_to(tf32, hidden.values);
    round_to(tf32, wei.values);
  }
  Matrix sums =
      call.has("mlp-carry-in-16-bits")
          ? product_with_narrow_carry(call, hidden, wei)
          : product(call, summation_narrowed_by(call, "mlp-down-acc-16-bits"), hidden, wei);
  call.store(call.dst().coalesced(), 0, std::span(sums.values));
}

}  // namespace ulpgate::model
