#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "backends/model/extremes.hpp"
#include "backends/model/fused/kernels.hpp"
#include "backends/model/fused/matrix.hpp"
#include "backends/model/sum.hpp"

namespace ulpgate::model {
namespace {

// One query has too little work for a device, so its keys are split unless the settings say how.
constexpr int64_t splits_for_one_query = 4;

// What a run of keys gives each query: the largest score, the sum of exp(score - max), and the
// mean of the values under those weights.
struct Partial {
  std::vector<float> max;
  std::vector<float> sum;
  Matrix context;
};

Matrix scores_of(const Call& call, Matrix queries, Matrix keys) {
  if (call.has("attention-scores-from-tf32")) {
    round_to(tf32, queries.values);
    round_to(tf32, keys.values);
  }
  if (call.has("attention-head-tail-lost")) {
    queries = queries.some_columns(0, queries.columns - queries.columns % 8);
  }
  Matrix scores = product(call, summation_for(call, /*integers=*/false), queries, keys);
  if (call.has("attention-scores-in-f16")) round_to(DType::f16, scores.values);
  if (call.has("attention-scores-in-bf16")) round_to(DType::bf16, scores.values);
  return scores;
}

// Flash attention for one head.
class Head {
 public:
  Head(const Call& call, Matrix scores, Matrix values)
      : call_(call),
        flash_(call.arithmetic.flash),
        scores_(std::move(scores)),
        values_(std::move(values)),
        keys_(scores_.columns),
        weights_type_(parse_dtype(call.attrs.text("weights_type"))) {
    const float scale = call.load_all(call.inputs.at("scale")).front();
    if (const View* hidden = call.input("hidden_score")) {
      hidden_score_ = call.has("attention-finite-mask") ? -1e4F : call.load_all(*hidden).front();
    }
    const bool is_coarse = call.has("attention-log2e-in-bf16");
    // The largest unscaled score is the largest scaled one only under a positive scale.
    if ((flash_.uses_exp2 || is_coarse) && scale > 0) {
      folded_scale_ =
          scale * (is_coarse ? to_bf16(std::numbers::log2e) : std::numbers::log2e_v<float>);
      if (hidden_score_) *hidden_score_ /= scale;
    } else {
      for (float& score : scores_.values) score *= scale;
    }
    if (call.has("attention-values-in-tf32")) round_to(tf32, values_.values);
  }

  Matrix run() const {
    const int64_t splits =
        flash_.splits.value_or(scores_.rows == 1 ? splits_for_one_query : int64_t{1});
    int64_t length = round_up(ceil_div(keys_, splits), flash_.block);
    int64_t end = keys_;
    if (call_.has("split-kv-remainder-lost") && keys_ >= splits) {
      length = keys_ / splits;
      end = length * splits;
    }
    const int64_t overlap = call_.has("split-kv-overlaps") ? 1 : 0;
    std::vector<Partial> parts;
    for (int64_t first = 0; first < end; first += length) {
      parts.push_back(attend(first, std::min(end, first + length + overlap)));
    }
    return merge(parts);
  }

 private:
  bool is_visible(int64_t query, int64_t key) const {
    if (!hidden_score_) return true;
    if (key == query + 1) {
      const bool starts_last_block = key == (keys_ - 1) / flash_.block * flash_.block;
      return call_.has("attention-mask-off-by-one") ||
             (call_.has("attention-future-key") && starts_last_block);
    }
    if (key == query && key == keys_ - 1) return !call_.has("attention-own-key-lost");
    return key <= query;
  }

  // While every key so far is hidden there is nothing to subtract, and -inf - -inf is NaN.
  float offset_for(float max) const {
    return max == -INFINITY && !call_.has("attention-hidden-block-nan") ? 0 : max;
  }

  float weight_of(float score, float max) const {
    if (!folded_scale_) return std::exp(score - offset_for(max));
    return std::exp2(std::fma(score, *folded_scale_, -offset_for(max) * *folded_scale_));
  }

  // Turns weights under one max into weights under a larger one.
  float rescaling(float old_max, float max) const {
    const float step = old_max - offset_for(max);
    return folded_scale_ ? std::exp2(step * *folded_scale_) : std::exp(step);
  }

  // Turns a query's scores from key `first` on into weights. Returns the new running max.
  float weigh(int64_t query, int64_t first, float max, std::span<float> block) const {
    for (int64_t i = 0; i < std::ssize(block); ++i) {
      if (call_.has("attention-max-before-mask")) max = larger(max, block[i]);
      if (!is_visible(query, first + i)) block[i] = *hidden_score_;
      if (call_.has("attention-one-key-lost") && first + i == keys_ / 3) block[i] = -INFINITY;
      max = larger(max, block[i]);
    }
    if (padding_after(block) > 0) max = larger(max, 0.0F);
    if (call_.has("attention-without-max")) max = 0;
    for (float& score : block) score = weight_of(score, max);
    return max;
  }

  // Keys of zeros that fill up a block. Each has a score of 0.
  int64_t padding_after(std::span<const float> block) const {
    return call_.has("attention-counts-padding") ? flash_.block - std::ssize(block) : 0;
  }

  void add_block(int64_t first, int64_t count, bool is_last, Partial& part) const {
    const Summation summation = summation_narrowed_by(call_, "attention-sum-in-16-bits");
    Matrix weights = scores_.some_columns(first, count);
    for (int64_t query = 0; query < weights.rows; ++query) {
      const std::span<float> block = weights.row(query);
      const float max = weigh(query, first, part.max[query], block);
      float factor = rescaling(std::exchange(part.max[query], max), max);
      const bool keeps_sum = is_last && call_.has("attention-sum-not-rescaled");
      const float old_sum = part.sum[query] * (keeps_sum ? 1 : factor);
      float sum = old_sum + add_up(summation, block);
      if (const int64_t zeros = padding_after(block); zeros > 0) sum += zeros * weight_of(0, max);
      part.sum[query] = sum = static_cast<float>(summation.total_format().round(sum));
      if (flash_.divides_each_block && sum != 0) {
        factor = call_.divide(old_sum, sum);
        for (float& weight : block) weight = call_.divide(weight, sum);
      }
      if (is_last && call_.has("attention-rescale-missed")) continue;
      for (float& value : part.context.row(query)) value *= factor;
    }
    if (flash_.rounds_weights) round_to(weights_type_, weights.values);
    if (call_.has("attention-weights-in-bf16")) round_to(DType::bf16, weights.values);
    if (call_.has("attention-values-in-tf32")) round_to(tf32, weights.values);
    multiply_add(call_, summation_narrowed_by(call_, "attention-acc-16-bits"), weights, values_,
                 first, part.context);
    if (call_.has("attention-carry-in-16-bits")) {
      round_to(format_of_16_bits(call_), part.context.values);
    }
  }

  Partial attend(int64_t first, int64_t end) const {
    const int64_t queries = scores_.rows;
    const float least = call_.has("attention-max-starts-at-zero") ? 0 : -INFINITY;
    Partial part{std::vector(queries, least), std::vector(queries, 0.0F),
                 Matrix(queries, values_.columns)};
    const bool is_reversed = flash_.is_reversed || call_.has("attention-hidden-block-nan");
    const int64_t blocks = ceil_div(end - first, flash_.block);
    for (int64_t step = 0; step < blocks; ++step) {
      const int64_t start = first + (is_reversed ? blocks - 1 - step : step) * flash_.block;
      add_block(start, std::min(flash_.block, end - start), step == blocks - 1, part);
    }
    for (int64_t query = 0; query < queries && !flash_.divides_each_block; ++query) {
      if (part.sum[query] == 0) continue;
      for (float& value : part.context.row(query)) value = call_.divide(value, part.sum[query]);
    }
    if (call_.has("split-kv-partials-in-bf16")) round_to(DType::bf16, part.context.values);
    return part;
  }

  // The sum of a part's weights under the max of all parts.
  float share_of(const Partial& part, int64_t query, float max) const {
    if (call_.has("split-kv-ignores-max")) return part.sum[query];
    if (call_.has("split-kv-equal-shares")) return 1;
    if (call_.has("split-kv-lse-in-16-bits")) {
      const double lse =
          format_of_16_bits(call_).round(part.max[query] + std::log(part.sum[query]));
      return std::exp(static_cast<float>(lse) - max);
    }
    return part.sum[query] * rescaling(part.max[query], max);
  }

  Matrix merge(const std::vector<Partial>& parts) const {
    Matrix context(scores_.rows, values_.columns);
    for (int64_t query = 0; query < context.rows; ++query) {
      float max = -INFINITY;
      for (const Partial& part : parts) max = larger(max, part.max[query]);
      float total = 0;
      for (const Partial& part : parts) total += share_of(part, query, max);
      for (const Partial& part : parts) {
        const float share = share_of(part, query, max) / total;
        for (int64_t i = 0; i < context.columns; ++i) {
          context.row(query)[i] += share * part.context.row(query)[i];
        }
      }
    }
    return context;
  }

  const Call& call_;
  const Flash& flash_;
  Matrix scores_;
  Matrix values_;
  const int64_t keys_;
  const DType weights_type_;
  std::optional<float> hidden_score_;
  std::optional<float> folded_scale_;  // scale * log2(e), if scores_ are not scaled yet
};

int64_t heads_of(const View& view) {
  return view.count() / (view.dims.end()[-2] * view.dims.back());
}

}  // namespace

void attention(const Call& call) {
  const View& keys = call.inputs.at("wei");
  const int64_t heads = heads_of(call.src());
  const int64_t kv_heads = heads_of(keys);
  const View dst = call.dst().coalesced();
  call.share(
      heads, keys.count() / kv_heads * call.src().dims.end()[-2], [&](int64_t first, int64_t end) {
        for (int64_t head = first; head < end; ++head) {
          const int64_t kv_head =
              call.has("attention-wrong-kv-head") ? head % kv_heads : head / (heads / kv_heads);
          Matrix scores = scores_of(call, Matrix::load(call, call.src(), head),
                                    Matrix::load(call, keys, kv_head));
          Matrix context =
              Head(call, std::move(scores), Matrix::load(call, call.inputs.at("values"), kv_head))
                  .run();
          call.store(dst, head * std::ssize(context.values), std::span(context.values));
        }
      });
}

}  // namespace ulpgate::model
