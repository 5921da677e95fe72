#include <algorithm>
#include <cmath>
#include <vector>

#include "backends/model/extremes.hpp"
#include "backends/model/fused/kernels.hpp"
#include "backends/model/fused/matrix.hpp"

namespace ulpgate::model {
namespace {

// sum(exp(x - max)), and that max.
struct Normaliser {
  float max = -INFINITY;
  float sum = 0;
};

// The online form takes a chunk at a time, and the other takes the row as one chunk.
Normaliser normaliser_of(const Call& call, std::vector<float> logits) {
  if (call.has("loss-tail-lost")) logits.resize(logits.size() - logits.size() % 8);
  if (call.has("loss-one-term-lost")) logits[logits.size() / 3] = -INFINITY;
  if (call.has("loss-counts-padding")) logits.resize(round_up(std::ssize(logits), 32));
  const int64_t n = std::ssize(logits);
  const bool misses_rescale = call.has("loss-rescale-missed");
  int64_t chunk =
      call.arithmetic.softmax == SoftmaxForm::online ? call.arithmetic.summation.chunk : n;
  if (misses_rescale) chunk = 64;
  const Summation summation = summation_narrowed_by(call, "loss-acc-16-bits");

  Normaliser so_far;
  if (call.has("loss-max-starts-at-zero")) so_far.max = 0;
  for (int64_t first = 0; first < n; first += chunk) {
    const std::span<float> block = std::span(logits).subspan(first, std::min(chunk, n - first));
    float max = so_far.max;
    for (const float x : block) max = larger(max, x);
    if (call.has("loss-without-max")) max = 0;
    if (max == -INFINITY) continue;
    for (float& x : block) x = std::exp(x - max);
    const float factor = misses_rescale ? 1 : std::exp(so_far.max - max);
    so_far = {max, so_far.sum * factor + add_up(summation, block)};
  }
  return so_far;
}

float loss_of(const Call& call, Normaliser normaliser, float logit) {
  const auto [max, sum] = normaliser;
  if (call.has("loss-from-probability")) return -std::log(std::exp(logit - max) / sum);
  if (call.has("loss-lse-in-16-bits")) {
    return static_cast<float>(format_of_16_bits(call).round(max + std::log(sum))) - logit;
  }
  if (call.arithmetic.loss_from_lse) return (max + std::log(sum)) - logit;
  return std::log(sum) - (logit - max);
}

int64_t target_of(const Call& call, int64_t row, int64_t classes) {
  const View& targets = call.inputs.at("target");
  const bool lags = call.has("loss-last-target-repeated") && row > 0 && row == targets.count() - 1;
  const auto target = static_cast<int64_t>(targets.get(lags ? row - 1 : row));
  if (call.has("loss-target-off-by-one")) return (target + 1) % classes;
  return call.has("loss-target-in-16-bits") ? static_cast<uint16_t>(target) : target;
}

}  // namespace

void cross_entropy(const Call& call) {
  const int64_t n = call.src().dims.back();
  const float elsewhere = call.load_all(call.inputs.at("elsewhere")).front();
  call.share(call.src().count() / n, n, [&](int64_t first, int64_t end) {
    std::vector<float> logits(n);
    for (int64_t row = first; row < end; ++row) {
      call.load(call.src(), row * n, std::span(logits));
      const int64_t target = target_of(call, row, n);
      const bool is_class = target >= 0 && target < n;
      float loss =
          is_class ? loss_of(call, normaliser_of(call, logits), logits[target]) : elsewhere;
      if (n > 1) loss += static_cast<float>(n - 1) * elsewhere;
      call.store_one(call.dst(), row, loss);
    }
  });
}

}  // namespace ulpgate::model
