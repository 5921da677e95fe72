#include <cmath>
#include <vector>

#include "backends/model/extremes.hpp"
#include "backends/model/fused/kernels.hpp"
#include "backends/model/fused/matrix.hpp"

namespace ulpgate::model {
namespace {

using Row = std::vector<float>;

float average(const Call& call, Row terms) {
  const int64_t n = std::ssize(terms);
  if (call.has("add-norm-tail-lost")) terms.resize(n - n % 8);
  if (call.has("add-norm-one-term-lost")) terms[n / 3] = 0;
  const int64_t count = call.has("add-norm-counts-padding") ? round_up(n, 32) : n;
  return call.divide(add_up(summation_narrowed_by(call, "add-norm-acc-16-bits"), terms),
                     static_cast<float>(count));
}

float mean_square(const Call& call, Row row, float centre) {
  for (float& x : row) x = (x - centre) * (x - centre);
  if (call.has("add-norm-squares-in-f16")) round_to(DType::f16, row);
  const auto n = static_cast<float>(row.size());
  const float result = average(call, std::move(row));
  return call.has("add-norm-n-minus-1") ? result * n / (n - 1) : result;
}

float inverse_deviation(const Call& call, const Row& row, float mean) {
  const float variance = call.has("add-norm-one-pass-variance")
                             ? larger(mean_square(call, row, 0) - mean * mean, 0.0F)
                             : mean_square(call, row, mean);
  auto eps = static_cast<float>(call.attrs.real("eps"));
  if (call.has("add-norm-eps-ignored")) eps = 0;
  if (call.has("add-norm-other-eps")) eps *= 10;
  if (call.has("add-norm-eps-outside-root")) return 1 / (std::sqrt(variance) + eps);
  const float inverse = 1 / std::sqrt(variance + eps);
  return call.has("add-norm-factor-in-bf16") ? to_bf16(inverse) : inverse;
}

Row load_or(const Call& call, std::string_view role, float neutral) {
  const View* view = call.input(role);
  return view ? call.load_all(*view) : Row(call.src().dims.back(), neutral);
}

}  // namespace

void add_norm(const Call& call) {
  const int64_t n = call.src().dims.back();
  const Row scale = load_or(call, "scale", 1);
  const Row shift = load_or(call, "shift", 0);
  const View& sum_view = call.outputs.at("sum");
  const bool centres = !call.attrs.flag("rms") && !call.has("add-norm-mean-kept");
  call.share(call.src().count() / n, n, [&](int64_t first, int64_t end) {
    Row src(n);
    Row sum(n);
    for (int64_t row = first; row < end; ++row) {
      call.load(call.src(), row * n, std::span(src));
      call.load(call.inputs.at("src1"), row * n, std::span(sum));
      for (int64_t i = 0; i < n; ++i) sum[i] += src[i];
      if (call.has("add-norm-sum-in-bf16")) round_to(DType::bf16, sum);
      call.store(sum_view, row * n, std::span(call.has("add-norm-sum-not-stored") ? src : sum));
      if (call.arithmetic.rereads_residual) call.load(sum_view, row * n, std::span(sum));

      const Row& measured = call.has("add-norm-measures-before-adding") ? src : sum;
      const float mean = centres ? average(call, measured) : 0;
      const float inverse = inverse_deviation(call, measured, mean);
      for (int64_t i = 0; i < n; ++i) sum[i] = (sum[i] - mean) * inverse * scale[i] + shift[i];
      call.store(call.dst(), row * n, std::span(sum));
    }
  });
}

}  // namespace ulpgate::model
