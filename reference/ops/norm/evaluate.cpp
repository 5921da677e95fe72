#include <algorithm>
#include <array>
#include <vector>

#include "reference/groups.hpp"
#include "reference/math/sum_rule.hpp"
#include "reference/ops/doubles.hpp"
#include "reference/ops/norm/moment_rule.hpp"
#include "reference/ops/norm/norm.hpp"
#include "reference/pointwise.hpp"

namespace ulpgate {
namespace {

struct Moment {
  double mean;
  double var;
  MomentRule::Bounds bounds;
  MomentRule::Noise noise;
};

struct Moments {
  NoisyStrip mean;
  NoisyStrip var;
  StripOf<double> var_excess;  // How much too large the variance may be
};

// What dst needs from each lane's statistics.
struct Scaling {
  StripOf<double> mean;
  StripOf<double> factor;     // 1 / sqrt(var + eps)
  StripOf<double> relative;   // The error that is in proportion to |src - mean| * factor
  StripOf<double> shortfall;  // As `relative`, for a dst that is too near to shift
  StripOf<double> offset;     // The error that is the same for the whole group
  StripOf<double> relative_noise;
  StripOf<double> offset_noise;
};

class Normalizer {
 public:
  // The groups lie along `axes` of `src`. Where the statistics are pooled, one normalizer finds the
  // moments, on the cut view, and another applies them.
  Normalizer(const NormOp& op, const Context& context, const Node& node, const View& src,
             const Dims& axes, MomentPromise promise)
      : contract_(context.contract),
        rule_(context),
        groups_(src, axes),
        src_(groups_.framed(src)),
        eps_(eps_of(node)),
        is_rms_(is_rms(node)),
        is_even_(promise == MomentPromise::exact_moments),
        n_(static_cast<double>(groups_.members())),
        moment_rule_(context, n_, promise) {
    const Dims& dims = context.view(node, "src").dims;
    for (const Port& port : node.inputs) {
      const View& view = context.views[port.tensor];
      if (port.role == "mean") mean_ = view.permuted(groups_.kept_order()).coalesced();
      if (port.role == "var") var_ = view.permuted(groups_.kept_order()).coalesced();
      if ((port.role != "scale" && port.role != "shift") || src.dims != dims) continue;
      (port.role == "scale" ? scale_ : shift_) =
          groups_.framed(op.aligned(port.role, view, dims, node));
    }
  }

  bool is_one_sided() const { return is_even_ && !var_; }
  const Groups& groups() const { return groups_; }

  void find_moments(const Bundle& bundle, Moments& moments) const {
    if (!var_) return measure(bundle, moments);
    const int64_t width = bundle.width;
    load_estimates(*var_, contract_.may_flush(var_->dtype), bundle.first_group, width, moments.var);
    if (mean_) {
      load_estimates(*mean_, contract_.may_flush(mean_->dtype), bundle.first_group, width,
                     moments.mean);
    } else {
      std::fill_n(moments.mean.value.data(), width, 0);
      std::fill_n(moments.mean.bound.data(), width, 0);
    }
    std::copy_n(moments.mean.bound.data(), width, moments.mean.noise.data());
    std::copy_n(moments.var.bound.data(), width, moments.var.noise.data());
  }

  // With a = scale * factor, the error of dst comes from
  //   the mean:    |a| * its bound;
  //   the factor:  |a * (x - mean)| * its relative error: of the variance, root and division;
  //   rounding:    x * a - mean * a + shift is legal, so each step may round at the size of x * a
  //                or mean * a, and |x| <= |x - mean| + |mean|.
  void normalize(const Bundle& bundle, const Moments& moments, Sink& sink) const {
    Scaling s;
    const double rounding = 4 * rule_.unit;
    const double inversion = contract_.sqrt_error() + contract_.division_error() + rounding;
    simd_for(bundle.width, [&s, &moments, rounding, inversion, eps = eps_,
                            underflow = rule_.underflow](int64_t lane) {
      const double mean = moments.mean.value[lane];
      const double var = moments.var.value[lane];
      const double var_bound = moments.var.bound[lane];
      const double factor = 1 / std::sqrt(var + eps);
      // What errors of these sizes in the statistics do to dst. The variance is never negative.
      const auto carry = [=](double on_mean, double on_var) {
        const double highest = 1 / std::sqrt((var > 0 ? larger(var - on_var, 0) : var) + eps);
        const double lowest = 1 / std::sqrt(var + on_var + eps);
        return std::pair(larger(highest / factor - 1, 1 - lowest / factor) + inversion,
                         highest * (on_mean + 2 * rounding * std::abs(mean) + underflow));
      };
      const auto [relative, offset] = carry(moments.mean.bound[lane], var_bound);
      const auto [relative_noise, offset_noise] =
          carry(moments.mean.noise[lane], moments.var.noise[lane]);
      const bool is_plain = is_finite(relative + offset) & is_finite(var_bound);
      s.mean[lane] = mean;
      s.factor[lane] = factor;
      s.relative[lane] = is_plain ? relative : 0;
      s.relative_noise[lane] = relative_noise;
      s.offset_noise[lane] = offset_noise;
      // NaN statistics are owed; for any others there is no telling.
      s.offset[lane] = is_plain ? offset : std::isnan(mean + var) ? 0 : infinity;
    });
    for (int64_t lane = 0; is_one_sided() && lane < bundle.width; ++lane) {
      s.shortfall[lane] =
          moments.var_excess[lane] / (2 * (moments.var.value[lane] + eps_)) + inversion;
    }
    bundle.for_each_piece([&](int64_t first, int64_t count) {
      NoisyStrip out;
      StripOf<double> scale;
      StripOf<double> shift;
      src_.read(first, count, out.value.data());
      read_or(scale_, 1, first, count, scale);
      read_or(shift_, 0, first, count, shift);
      bundle.each(count, [&out, &s, &scale, &shift, rule = rule_, rounding](int64_t i,
                                                                            int64_t lane) {
        const double centred = (out.value[i] - s.mean[lane]) * s.factor[lane];
        const double value = centred * scale[i] + shift[i];
        const auto error = [&](double relative, double offset) {
          return std::abs(scale[i]) * (std::abs(centred) * relative + offset) +
                 rounding * std::abs(shift[i]) + rule.underflow;
        };
        const double bound = error(s.relative[lane], s.offset[lane]);
        out.noise[i] = error(s.relative_noise[lane], s.offset_noise[lane]);
        const double reach =
            std::abs(out.value[i] * s.factor[lane]) * larger(std::abs(scale[i]), 1);
        const double special = s.offset[lane] < infinity ? 0 : infinity;
        out.value[i] = value;
        out.bound[i] = is_finite(value) ? (reach + bound <= rule.max ? bound : infinity) : special;
      });
      Estimates estimates = out.estimates();
      if (is_one_sided()) {
        // shift is not needed any more, so its strip takes the result.
        bundle.each(count, [&out, &s, &shift](int64_t i, int64_t lane) {
          const double scaled = out.value[i] - shift[i];
          const double saved = std::abs(scaled) * larger(s.relative[lane] - s.shortfall[lane], 0);
          shift[i] = std::copysign(out.bound[i] - saved, -scaled);
        });
        estimates.one_sided = shift.data();
      }
      sink.take(first, count, estimates);
    });
  }

 private:
  static void read_or(const std::optional<View>& view, double fallback, int64_t first,
                      int64_t count, StripOf<double>& values) {
    if (view) return view->read(first, count, values.data());
    simd_for(count, [&values, fallback](int64_t i) { values[i] = fallback; });
  }

  // Sums are taken about each group's first member, so that fp64 loses nothing to a large mean.
  void measure(const Bundle& bundle, Moments& moments) const {
    StripOf<double> pivot;
    bundle.read_first(src_, pivot.data());
    for (int64_t lane = 0; lane < bundle.width; ++lane) {
      if (!is_finite(pivot[lane])) pivot[lane] = 0;
    }
    const std::vector<Summary> sums =
        bundle.summarize(src_, [&pivot, rms = is_rms_](double x, int64_t lane) {
          // Without the sign, inf and -inf in one row do not sum to NaN.
          return rms ? std::abs(x) : x - pivot[lane];
        });
    const auto estimate = [&](auto of) {
      simd_for(bundle.width, [&moments, &pivot, of, sums = sums.data()](int64_t lane) {
        const Summary s = sums[lane];
        const auto [mean, var, bounds, noise] = of(s, pivot[lane]);
        moments.mean.value[lane] = mean;
        moments.var.value[lane] = var;
        moments.mean.bound[lane] = bounds.mean;
        moments.var.bound[lane] = bounds.var;
        moments.mean.noise[lane] = smaller(bounds.mean, noise.mean);
        moments.var.noise[lane] = smaller(bounds.var, noise.var);
        moments.var_excess[lane] = is_finite(s.sum) ? bounds.var_excess : 0;
      });
    };
    if (is_rms_) {
      return estimate([n = n_, rule = moment_rule_](Summary s, double /*pivot*/) {
        const double var = s.squares / n;
        const MomentRule::Bounds bounds = rule.about_zero(var);
        const bool is_plain = is_finite(s.sum);
        return Moment{0,
                      is_plain ? var : s.sum,
                      {0, is_plain ? bounds.var : not_a_number, bounds.var_excess},
                      rule.noise(0, var, s.largest, true)};
      });
    }
    estimate([n = n_, rule = moment_rule_](Summary s, double first) {
      const double mean = (first * n + s.sum) / n;
      const double var = larger(s.squares - s.sum * s.sum / n, 0) / n;
      const MomentRule::Bounds bounds = rule.about_mean(mean, var);
      // A running mean turns an infinity into NaN.
      const bool is_plain = is_finite(s.sum);
      return Moment{
          mean,
          is_plain ? var : not_a_number,
          {is_plain ? bounds.mean : not_a_number, is_plain ? bounds.var : 0, bounds.var_excess},
          rule.noise(mean, var, s.largest, false)};
    });
  }

  const Contract& contract_;
  SumRule rule_;
  Groups groups_;
  View src_;
  std::optional<View> scale_, shift_, mean_, var_;
  double eps_;
  bool is_rms_;
  bool is_even_;
  double n_;
  MomentRule moment_rule_;
};

// Keeps the moments of pooled groups, for a walk that has a lane for each pooled index.
class MomentTable {
 public:
  // The first groups are those of the cut view.
  MomentTable(const NormShape& norm, const Dims& dims, const Groups& whole, const Groups& parts)
      : count_(element_count(dims)), values_(columns * count_) {
    const View table = view_of_doubles(values_.data(), dims);
    by_group_ = table.permuted(whole.kept_order()).coalesced();
    by_part_ = table.permuted(parts.kept_order());
    const Dims order = parts.kept_order();
    const int64_t after = std::ranges::find(order, norm.pooled_axis) - order.begin() + 1;
    by_part_.dims.insert(by_part_.dims.begin() + after, norm.pool);
    by_part_.strides.insert(by_part_.strides.begin() + after, 0);
    by_part_ = by_part_.coalesced();
  }

  void put(const Bundle& bundle, Moments& moments) const {
    each_column(by_group_, moments, [&](const View& column, double* values) {
      column.write(bundle.first_group, bundle.width, values);
    });
  }
  void get(const Bundle& bundle, Moments& moments) const {
    each_column(by_part_, moments, [&](const View& column, double* values) {
      column.read(bundle.first_group, bundle.width, values);
    });
  }

 private:
  static constexpr int64_t columns = 7;

  template <class Visit>
  void each_column(View column, Moments& m, const Visit& visit) const {
    for (auto* strip : {&m.mean.value, &m.mean.bound, &m.mean.noise, &m.var.value, &m.var.bound,
                        &m.var.noise, &m.var_excess}) {
      visit(column, strip->data());
      column.data += count_ * sizeof(double);
    }
  }

  int64_t count_;
  std::vector<double> values_;
  View by_group_;
  View by_part_;
};

// Sends the statistics that are outputs, and calls use(bundle, moments) for each bundle.
template <class Use>
void for_each_group(const Normalizer& normalizer, const Node& node, std::span<Sink* const> sinks,
                    const Use& use) {
  const Groups& groups = normalizer.groups();
  for (Sink* sink : sinks.subspan(1)) sink->open(groups.kept_order());
  groups.for_each_bundle([&](const Bundle& bundle) {
    Moments moments;
    normalizer.find_moments(bundle, moments);
    for (size_t i = 1; i < sinks.size(); ++i) {
      const bool is_var = node.outputs[i].role == "var";
      Estimates estimates = (is_var ? moments.var : moments.mean).estimates();
      if (is_var && normalizer.is_one_sided()) estimates.one_sided = moments.var_excess.data();
      sinks[i]->take(bundle.first_group, bundle.width, estimates);
    }
    use(bundle, moments);
  });
}

}  // namespace

void NormOp::evaluate(const Context& context, const Node& node,
                      std::span<Sink* const> sinks) const {
  const View& src = context.view(node, "src");
  const NormShape norm = shape(src.dims, node);
  const MomentPromise promise =
      node.input("var") ? MomentPromise::none
                        : moment_promise(norm.cut(src), norm.cut_axes(), context.contract);
  const Normalizer normalizer(*this, context, node, src, norm.axes, promise);
  Sink& dst = *sinks[0];
  dst.open(normalizer.groups().order());
  if (!norm.is_pooled()) {
    return for_each_group(normalizer, node, sinks,
                          [&](const Bundle& bundle, const Moments& moments) {
                            normalizer.normalize(bundle, moments, dst);
                          });
  }
  // A sink takes the axes whole, which the best walk of the cut view may not leave them.
  const Normalizer pooler(*this, context, node, norm.cut(src), norm.cut_axes(), promise);
  const MomentTable table(norm, dims_of("var", src.dims, node), pooler.groups(),
                          normalizer.groups());
  for_each_group(pooler, node, sinks,
                 [&](const Bundle& bundle, Moments& moments) { table.put(bundle, moments); });
  normalizer.groups().for_each_bundle([&](const Bundle& bundle) {
    Moments moments;
    table.get(bundle, moments);
    normalizer.normalize(bundle, moments, dst);
  });
}

}  // namespace ulpgate
