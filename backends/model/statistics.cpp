#include "backends/model/statistics.hpp"

#include <cmath>

#include "backends/model/extremes.hpp"

namespace ulpgate::model {
namespace {

struct Moments {
  float mean = 0;
  float squares = 0;  // Of the distances from the mean
};

// Welford's update within a chunk, and Chan's merge above it.
Moments welford(const Call& call, Row row) {
  if (std::ssize(row) > call.arithmetic.summation.chunk) {
    const size_t half = row.size() / 2;
    const Moments left = welford(call, row.first(half));
    const Moments right = welford(call, row.subspan(half));
    const float delta = right.mean - left.mean;
    const float step =
        delta * call.divide(static_cast<float>(row.size() - half), static_cast<float>(row.size()));
    return {left.mean + step,
            left.squares + right.squares + delta * step * static_cast<float>(half)};
  }
  const Format format{.rounding = call.arithmetic.summation.accumulator.rounding};
  Moments moments;
  for (size_t i = 0; i < row.size(); ++i) {
    const float delta = row[i] - moments.mean;
    const float step = call.divide(delta, static_cast<float>(i + 1));
    moments.mean = format == Format{}
                       ? moments.mean + step
                       : static_cast<float>(format.round(double{moments.mean} + step));
    moments.squares += delta * (row[i] - moments.mean);
  }
  return moments;
}

// The mean of term(x).
template <class Term>
float average(const Call& call, Row row, const Place& place, Term term) {
  const int64_t n = std::ssize(row);
  const auto count = static_cast<float>(call.has("mean-counts-padding") ? round_up(n, 32) : n);
  if (call.arithmetic.mean == MeanForm::prescale) {
    const float share = 1 / count;
    return static_cast<float>(sum_row(call, row, place, [=](float x) { return term(x) * share; }));
  }
  double total = sum_row(call, row, place, term);
  if (call.has("sum-stored-before-dividing")) total = Format::of(call.src().dtype).round(total);
  if (call.has("mean-factor-in-bf16")) {
    return static_cast<float>(total * Format::of(DType::bf16).round(1.0 / count));
  }
  return call.divide(static_cast<float>(total), count);
}

}  // namespace

float mean_of(const Call& call, Row row, const Place& place) {
  if (call.has("running-mean-makes-nan")) return welford(call, row).mean;
  if (call.arithmetic.mean == MeanForm::welford) {
    // The update turns an infinity into NaN, so such a row is summed after all.
    const float mean = welford(call, row).mean;
    if (std::isfinite(mean)) return mean;
  }
  return average(call, row, place, [](float x) { return x; });
}

float mean_square_of(const Call& call, Row row, const Place& place, float centre) {
  const float mean_square =
      average(call, row, place, [=](float x) { return (x - centre) * (x - centre); });
  const auto n = static_cast<float>(row.size());
  return call.has("variance-over-n-minus-1") ? mean_square * n / (n - 1) : mean_square;
}

float variance_of(const Call& call, Row row, const Place& place, float mean) {
  if (call.arithmetic.variance == VarianceForm::welford) {
    return call.divide(welford(call, row).squares, static_cast<float>(row.size()));
  }
  if (call.arithmetic.variance == VarianceForm::one_pass || call.has("one-pass-clamped")) {
    const float variance = mean_square_of(call, row, place, 0) - mean * mean;
    return call.has("one-pass-clamped") ? larger(variance, 0.0F) : variance;
  }
  return mean_square_of(call, row, place, mean);
}

}  // namespace ulpgate::model
