#include <algorithm>
#include <cmath>
#include <vector>

#include "backends/model/extremes.hpp"
#include "backends/model/kernels.hpp"
#include "backends/model/statistics.hpp"

namespace ulpgate::model {
namespace {

// sum(exp(x - max)), and that max.
struct Normaliser {
  float max = -INFINITY;
  float sum = 0;
};

Normaliser merge(const Call& call, Normaliser a, Normaliser b) {
  const float max = larger(a.max, b.max);
  // While all so far is masked there is nothing to rescale, and -inf - -inf is NaN.
  if (max == -INFINITY && !call.has("online-softmax-masked-start")) return {};
  return {max, a.sum * std::exp(a.max - max) + b.sum * std::exp(b.max - max)};
}

// One pass that rescales the sum whenever the max grows, with a tree above each chunk.
Normaliser online(const Call& call, Row row) {
  if (std::ssize(row) > call.arithmetic.summation.chunk) {
    const size_t half = row.size() / 2;
    return merge(call, online(call, row.first(half)), online(call, row.subspan(half)));
  }
  Normaliser normaliser;
  for (const float x : row) normaliser = merge(call, normaliser, {x, 1});
  return normaliser;
}

void exponentiate(const Call& call, Row row, float max, std::span<float> powers) {
  for (size_t i = 0; i < row.size(); ++i) powers[i] = std::exp(row[i] - max);
  if (call.has("softmax-powers-in-bf16")) {
    for (float& power : powers) power = to_bf16(power);
  }
}

// Leaves exp(x - max) in `powers`.
Normaliser normaliser_of(const Call& call, Row row, const Place& place, std::span<float> powers) {
  if (call.arithmetic.softmax == SoftmaxForm::online || call.has("online-softmax-masked-start")) {
    const Normaliser normaliser = online(call, row);
    exponentiate(call, row, normaliser.max, powers);
    return normaliser;
  }
  const float max = call.has("softmax-without-max") ? 0 : largest_of(call, row);
  exponentiate(call, row, max, powers);
  auto sum = static_cast<float>(sum_row<float>(call, powers, place, [](float x) { return x; }));
  if (call.has("softmax-counts-padding")) {
    const int64_t zeros = round_up(std::ssize(row), 32) - std::ssize(row);
    if (zeros > 0) sum += static_cast<float>(zeros) * std::exp(-max);
  }
  return {max, sum};
}

// Turns `powers` into the results.
void finish(const Call& call, bool takes_log, Row row, Normaliser normaliser,
            std::span<float> powers) {
  const float log_sum = std::log(normaliser.sum);
  if (!takes_log) {
    for (float& power : powers) power = call.divide(power, normaliser.sum);
  } else if (call.has("log-of-softmax")) {
    for (float& power : powers) power = std::log(power / normaliser.sum);
  } else if (call.has("logsoftmax-adds-max-back")) {
    for (size_t i = 0; i < row.size(); ++i) powers[i] = row[i] - (normaliser.max + log_sum);
  } else {
    for (size_t i = 0; i < row.size(); ++i) powers[i] = (row[i] - normaliser.max) - log_sum;
  }
}

}  // namespace

void softmax(const Call& call) {
  const Dims axes{call.attrs.integer("axis")};
  const Rows src(call.src(), axes);
  const Rows dst(call.dst(), axes);
  const View* stats = call.output("stats");
  const bool takes_log = call.attrs.text("alg") == "logsoftmax";
  const bool inf_as_zero = call.attrs.flag("inf_as_zero");
  call.share(src.count, src.length, [&](int64_t first, int64_t end) {
    std::vector<float> values(src.length);
    std::vector<float> results(src.length);
    for (int64_t row = first; row < end; ++row) {
      call.load(src.view, row * src.length, std::span(values));
      Normaliser normaliser = normaliser_of(call, values, place_of(row, src), results);
      finish(call, takes_log, values, normaliser, results);
      if (normaliser.max == -INFINITY) {
        normaliser.sum = inf_as_zero ? 0 : NAN;
        std::fill(results.begin(), results.end(), normaliser.sum);
      }
      call.store(dst.view, row * src.length, std::span(results));
      // A fault that picks another axis may see more rows than `stats` has.
      if (stats && row < stats->count()) {
        call.store_one(*stats, row, normaliser.max + std::log(normaliser.sum));
      }
    }
  });
}

}  // namespace ulpgate::model
