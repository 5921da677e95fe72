#include <cmath>
#include <functional>
#include <vector>

#include "backends/model/kernels.hpp"
#include "backends/model/norm.hpp"
#include "backends/model/statistics.hpp"

namespace ulpgate::model {
namespace {

using Floats = std::vector<float>;

// The elements of a tensor's rows, one row at a time.
struct Line {
  Floats x;
  Floats dy;      // After the mask
  Floats summed;  // What of it goes into the sums
  Place place;
};

class NormGradient {
 public:
  // A batch norm has one scale for each group. A layer norm has one for each member.
  NormGradient(const Call& call, const Dims& axes, bool scales_whole_rows, bool rms)
      : call_(call),
        groups_(axes),
        scales_whole_rows_(scales_whole_rows),
        rms_(rms),
        deviations_(call.load_all(call.inputs.at("var"))),
        means_(rms ? Floats(deviations_.size()) : call.load_all(call.inputs.at("mean"))) {
    const auto eps = static_cast<float>(call.attrs.real("eps"));
    for (float& deviation : deviations_) deviation = std::sqrt(deviation + eps);
    if (const View* scale = call.input("scale")) scale_ = call.load_all(*scale);
  }

  void run() const {
    const Rows dst(call_.dst(), groups_);
    for_each_line(groups_, [&](int64_t row, Line& line) {
      if (const View* diff_src1 = call_.output("diff_src1")) {
        call_.store(Rows(*diff_src1, groups_).view, row * dst.length, std::span(line.dy));
      }
      if (scales_whole_rows_) store_parameters(row, line, [row](size_t) { return row; });
      find_diff_src(row, line);
      call_.store(dst.view, row * dst.length, std::span(line.dy));
    });
    if (scales_whole_rows_ || call_.outputs.size() == 1) return;
    for_each_line(all_axes(groups_.front()), [&](int64_t column, const Line& line) {
      store_parameters(column, line, [](size_t row) { return row; });
    });
  }

 private:
  template <class Visit>
  void for_each_line(const Dims& axes, const Visit& visit) const {
    const Rows src(call_.src(), axes);
    const Rows diff_dst(call_.inputs.at("diff_dst"), axes);
    const View* mask = call_.input("mask");
    const View passes = mask != nullptr ? Rows(*mask, axes).view : View();
    const bool multiplies = call_.has("gradient-multiplies-by-mask");
    call_.share(src.count, src.length, [&](int64_t first, int64_t end) {
      Line line{Floats(src.length), Floats(src.length)};
      Floats open(src.length, 1);
      for (int64_t row = first; row < end; ++row) {
        call_.load(src.view, row * src.length, std::span(line.x));
        call_.load(diff_dst.view, row * src.length, std::span(line.dy));
        if (mask != nullptr) call_.load(passes, row * src.length, std::span(open));
        line.summed = line.dy;
        for (int64_t i = 0; i < src.length; ++i) {
          if (open[i] == 0) line.dy[i] = multiplies ? line.dy[i] * 0 : 0;
        }
        if (!call_.has("gradient-sums-skip-mask")) line.summed = line.dy;
        line.place = place_of(row, src);
        visit(row, line);
      }
    });
  }

  template <class Term>
  float sum_of(const Line& line, const Term& term) const {
    Floats terms(line.x.size());
    for (size_t i = 0; i < terms.size(); ++i) terms[i] = term(i);
    return static_cast<float>(sum_row<float>(call_, terms, line.place, std::identity()));
  }

  float normalised(float x, size_t group) const {
    const float xhat = call_.divide(x - means_[group], deviations_[group]);
    if (!call_.has("gradient-keeps-xhat-in-bf16")) return xhat;
    return to_bf16(xhat);
  }

  // Of weight(i) * xhat, where element i belongs to group_of(i).
  template <class Weight, class GroupOf>
  float sum_of_products(const Line& line, const Weight& weight, const GroupOf& group_of) const {
    const auto over_deviation = [&](size_t i) { return weight(i) / deviations_[group_of(i)]; };
    if (call_.arithmetic.norm == NormForm::affine) {
      return sum_of(line, [&](size_t i) { return over_deviation(i) * line.x[i]; }) -
             sum_of(line, [&](size_t i) { return over_deviation(i) * means_[group_of(i)]; });
    }
    if (call_.arithmetic.norm == NormForm::rsqrt) {
      return sum_of(
          line, [&](size_t i) { return over_deviation(i) * (line.x[i] - means_[group_of(i)]); });
    }
    return sum_of(line, [&](size_t i) { return weight(i) * normalised(line.x[i], group_of(i)); });
  }

  template <class GroupOf>
  void store_parameters(int64_t index, const Line& line, const GroupOf& group_of) const {
    const auto dy = [&](size_t i) { return line.summed[i]; };
    if (const View* diff_shift = call_.output("diff_shift")) {
      call_.store_one(*diff_shift, index, sum_of(line, dy));
    }
    if (const View* diff_scale = call_.output("diff_scale")) {
      const bool is_raw = call_.has("diff-scale-not-normalised");
      const auto weight = [&](size_t i) {
        return is_raw ? dy(i) * deviations_[group_of(i)] : dy(i);
      };
      call_.store_one(*diff_scale, index, sum_of_products(line, weight, group_of));
    }
  }

  // Leaves it in line.dy.
  void find_diff_src(int64_t row, Line& line) const {
    const auto scale = [&](size_t i) {
      return scale_.empty() ? 1 : scale_[scales_whole_rows_ ? row : i];
    };
    const float inverse = 1 / deviations_[row];
    if (call_.attrs.flag("global_stats") && !call_.has("global-statistics-differentiated")) {
      for (size_t i = 0; i < line.dy.size(); ++i) line.dy[i] *= scale(i) * inverse;
      return;
    }
    const bool scales_late = call_.has("gradient-sums-skip-scale");
    const bool prescales = call_.arithmetic.mean == MeanForm::prescale;
    const auto n =
        static_cast<float>(line.x.size() - (call_.has("gradient-over-n-minus-1") ? 1 : 0));
    const auto g = [&](size_t i) {
      return line.summed[i] * (scales_late ? 1 : scale(i)) * (prescales ? 1 / n : 1);
    };
    const auto average = [&](float sum) { return prescales ? sum : call_.divide(sum, n); };
    const bool has_level =
        rms_ ? call_.has("rms-gradient-centres") : !call_.has("gradient-lacks-mean-term");
    const float level = has_level ? average(sum_of(line, g)) : 0;
    const float slope = call_.has("gradient-lacks-variance-term")
                            ? 0
                            : average(sum_of_products(line, g, [row](size_t) { return row; }));
    const float b = -slope * inverse * inverse;
    const float c = -b * means_[row] - level * inverse;
    for (size_t i = 0; i < line.dy.size(); ++i) {
      float& value = line.dy[i];
      if (call_.arithmetic.norm == NormForm::affine) {
        value = inverse * scale(i) * value + b * line.x[i] + c;
      } else {
        const float correction = level + normalised(line.x[i], row) * slope;
        value = (value * scale(i) - correction * (scales_late ? scale(i) : 1)) * inverse;
      }
    }
  }

  const Call& call_;
  const Dims groups_;
  const bool scales_whole_rows_, rms_;
  Floats deviations_;
  const Floats means_;
  Floats scale_;
};

}  // namespace

void lnorm_bwd(const Call& call) {
  NormGradient(call, lnorm_axes(call), /*scales_whole_rows=*/false, call.attrs.flag("rms")).run();
}

void bnorm_bwd(const Call& call) {
  NormGradient(call, bnorm_axes(call), /*scales_whole_rows=*/true, /*rms=*/false).run();
}

}  // namespace ulpgate::model
