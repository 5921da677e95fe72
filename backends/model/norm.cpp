#include "backends/model/norm.hpp"

#include <cmath>
#include <utility>
#include <vector>

#include "backends/model/extremes.hpp"
#include "backends/model/kernels.hpp"
#include "backends/model/statistics.hpp"

namespace ulpgate::model {
namespace {

// Which element of scale and shift goes with element i of a row: (row % cycle) * step + i / run.
struct Affine {
  int64_t cycle = 1;
  int64_t step = 0;
  int64_t run = 1;
};

// The norms differ only in their rows, and in what scale and shift run along.
class Norm {
 public:
  Norm(const Call& call, Rows src, Rows dst, Affine affine, bool rms)
      : call_(call),
        src_(std::move(src)),
        dst_(std::move(dst)),
        eps_(static_cast<float>(call.attrs.real("eps"))),
        affine_(affine),
        rms_(rms),
        scale_(load_or("scale", 1)),
        shift_(load_or("shift", 0)) {}

  void run() const {
    call_.share(src_.count, src_.length, [&](int64_t first, int64_t end) {
      std::vector<float> values(src_.length);
      for (int64_t row = first; row < end; ++row) {
        call_.load(src_.view, row * src_.length, std::span(values));
        normalise(row, values, statistics_of(row, measured_part(values)));
        call_.store(dst_.view, row * src_.length, std::span(values));
      }
    });
  }

 private:
  struct Statistics {
    float mean = 0;
    float variance = 0;
  };

  std::vector<float> load_or(std::string_view role, float neutral) const {
    if (const View* view = call_.input(role)) return call_.load_all(*view);
    std::vector<float> values(affine_.cycle * src_.length / affine_.run, neutral);
    return values;
  }

  Row measured_part(Row values) const {
    return call_.has("group-measures-first-channel") ? values.first(affine_.run) : values;
  }

  Statistics statistics_of(int64_t row, Row values) const {
    Statistics result;
    if (const View* given = call_.input("var"); given && !call_.has("given-statistics-ignored")) {
      call_.load(*given, row, std::span(&result.variance, 1));
      if (const View* mean = call_.input("mean"))
        call_.load(*mean, row, std::span(&result.mean, 1));
      return result;
    }
    const Place place = place_of(row, src_);
    if (rms_) {
      result.variance = mean_square_of(call_, values, place, 0);
    } else {
      result.mean = mean_of(call_, values, place);
      result.variance = variance_of(call_, values, place, result.mean);
    }
    if (const View* mean = call_.output("mean")) call_.store_one(*mean, row, result.mean);
    if (const View* variance = call_.output("var")) {
      const float extra = call_.has("variance-output-has-eps") ? eps_ : 0;
      call_.store_one(*variance, row, result.variance + extra);
    }
    if (call_.has("mean-kept-in-bf16")) {
      result.mean = to_bf16(result.mean);
    }
    return result;
  }

  float deviation_of(float variance) const {
    if (call_.has("eps-outside-root")) return std::sqrt(variance) + eps_;
    if (call_.has("eps-as-floor")) return std::sqrt(larger(variance, eps_));
    const float deviation = std::sqrt(variance + eps_);
    if (!call_.has("rsqrt-12-bits")) return deviation;
    return static_cast<float>(1 / Format::with_bits(12).round(1 / deviation));
  }

  void normalise(int64_t row, std::span<float> values, Statistics statistics) const {
    const float mean = statistics.mean;
    const float deviation = deviation_of(statistics.variance);
    const float inverse = 1 / deviation;
    const auto apply = [&](auto formula) {
      for (int64_t i = 0, at = row % affine_.cycle * affine_.step; i < src_.length; ++at) {
        for (const int64_t end = i + affine_.run; i < end; ++i)
          values[i] = formula(values[i], scale_[at], shift_[at]);
      }
    };
    if (call_.has("normalised-kept-in-bf16")) {
      return apply([&](float x, float scale, float shift) {
        return to_bf16((x - mean) * inverse) * scale + shift;
      });
    }
    switch (call_.arithmetic.norm) {
      case NormForm::divide:
        return apply([&](float x, float scale, float shift) {
          return call_.divide(x - mean, deviation) * scale + shift;
        });
      case NormForm::rsqrt:
        return apply([&](float x, float scale, float shift) {
          return (x - mean) * (inverse * scale) + shift;
        });
      case NormForm::affine:
        return apply([&](float x, float scale, float shift) {
          const float factor = inverse * scale;
          return x * factor + (shift - mean * factor);
        });
    }
  }

  const Call& call_;
  const Rows src_, dst_;
  const float eps_;
  const Affine affine_;
  const bool rms_;
  const std::vector<float> scale_, shift_;
};

}  // namespace

Dims lnorm_axes(const Call& call) {
  Dims axes = all_axes(call.src().dims.size());
  axes.erase(axes.begin(), axes.begin() + call.attrs.integer("axis"));
  return axes;
}

Dims bnorm_axes(const Call& call) {
  Dims axes = all_axes(call.src().dims.size());
  axes.erase(axes.begin() + call.attrs.integer("axis"));
  return axes;
}

void lnorm(const Call& call) {
  if (call.src().count() == 0) return;
  const Dims axes = lnorm_axes(call);
  Norm(call, {call.src(), axes}, {call.dst(), axes}, {}, call.attrs.flag("rms")).run();
}

void bnorm(const Call& call) {
  if (call.src().count() == 0) return;
  const Dims axes = bnorm_axes(call);
  const Rows src(call.src(), axes);
  Norm(call, src, {call.dst(), axes}, {src.count, 1, src.length}, /*rms=*/false).run();
}

// In row-major order, the members of a group follow one another.
void gnorm(const Call& call) {
  if (call.src().count() == 0) return;
  const Dims& dims = call.src().dims;
  const int64_t groups = call.attrs.integer("groups");
  const auto rows_of = [&](const View& tensor) {
    Rows rows(tensor, {});
    rows.length = rows.count / (dims[0] * groups);
    rows.count = dims[0] * groups;
    return rows;
  };
  const Rows src = rows_of(call.src());
  const int64_t pool = dims[1] / groups;
  const int64_t step = call.has("group-scales-restart") ? 0 : pool;
  Norm(call, src, rows_of(call.dst()), {groups, step, src.length / pool}, /*rms=*/false).run();
}

}  // namespace ulpgate::model
