#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "reference/empty.hpp"
#include "reference/groups.hpp"
#include "reference/math/sum_rule.hpp"
#include "reference/ops/norm/gradient/gradient.hpp"

namespace ulpgate {
namespace {

// The error that a kernel may make in the two sums of a gradient, sum(t) and sum(t * xhat).
class GradientRule {
 public:
  GradientRule(const Context& context, const Node& node)
      : sums(context),
        rounding(6 * sums.unit),
        inversion(context.contract.sqrt_error() + context.contract.division_error() +
                  2 * sums.unit),
        division(context.contract.division_error()),
        has_random_signs_(context.fill_of(node.input("diff_dst").value()) == signs_fill) {}

  SumRule sums;
  double rounding;   // Of one term: it is a product of up to five rounded factors
  double inversion;  // The relative error of r
  double division;

  // A kernel may scale each term by r or 1/n first, so no such sum is owed exactly. Adding a zero
  // is exact, so only `terms` others count. An addition errs in proportion to its partial sum.
  // With random signs those are a random walk, whose mean size exceeds four times the 2-norm of the
  // terms with a chance of about e^-24.
  double of_sum(const Summary& sum, double terms) const {
    const double partial =
        has_random_signs_ ? smaller(sum.magnitude, 4 * std::sqrt(sum.squares)) : sum.magnitude;
    return sums.relative(terms) * partial + rounding * sum.magnitude;
  }

  // sum(t * src) - mean * sum(t) is legal. Its terms are up to |t * xhat| + |t * mean * r| and
  // |t * mean * r|, and `offsets` are the latter. Where t or t * r may underflow, its term may be
  // lost whatever its size. The other factors may underflow before r is applied.
  double of_products(const Summary& plain, const Summary& products, const Summary& offsets,
                     double least_factor, double largest_factor) const {
    const bool may_vanish = plain.grain * smaller(least_factor, 1) < sums.underflow;
    const double underflow =
        (2 * plain.nonzero + plain.magnitude) * sums.underflow * larger(largest_factor, 1) +
        (may_vanish ? products.magnitude + 2 * offsets.magnitude : 0);
    return of_sum(products, plain.nonzero) + 2 * of_sum(offsets, plain.nonzero) + underflow;
  }

 private:
  bool has_random_signs_;
};

// Each group's mean and r, in fp64.
class Statistics {
 public:
  Statistics(const Context& context, const Node& node)
      : dims_(context.view(node, "var").dims), factors_(values_of(context.view(node, "var"))) {
    means_ =
        is_rms(node) ? std::vector<double>(factors_.size()) : values_of(context.view(node, "mean"));
    const double eps = eps_of(node);
    const double flushed = context.contract.underflow_error();
    for (double& factor : factors_) {
      // A variance that may be read as zero leaves r open, unless eps outweighs it.
      const bool is_open = factor > 0 && factor < flushed && eps < 0x1p30 * flushed;
      factor = is_open ? infinity : 1 / std::sqrt(factor + eps);
      largest_factor_ = larger(factor, largest_factor_);
      least_factor_ = smaller(factor, least_factor_);
    }
  }

  View means() { return view_of(means_); }
  View factors() { return view_of(factors_); }
  double largest_factor() const { return largest_factor_; }
  double least_factor() const { return least_factor_; }

 private:
  View view_of(std::vector<double>& values) const {
    return {DType::f64, dims_, row_major_strides(dims_),
            reinterpret_cast<std::byte*>(values.data())};
  }

  Dims dims_;
  std::vector<double> means_;
  std::vector<double> factors_;
  double largest_factor_ = 0;
  double least_factor_ = infinity;
};

// The full-sized inputs, in the order that suits sums along some axes.
struct Walk {
  Groups groups;
  View src;
  View diff_dst;
  std::optional<View> mask;

  Walk(const Context& context, const Node& node, const Dims& axes)
      : groups(context.view(node, "src"), axes),
        src(groups.framed(context.view(node, "src"))),
        diff_dst(groups.framed(context.view(node, "diff_dst"))) {
    if (node.input("mask")) mask = groups.framed(context.view(node, "mask"));
  }

  View by_lane(const View& view) const { return view.permuted(groups.kept_order()).coalesced(); }

  void read_dy(int64_t first, int64_t count, double* dy) const {
    diff_dst.read(first, count, dy);
    if (!mask) return;
    StripOf<double> passes;
    mask->read(first, count, passes.data());
    simd_for(count, [dy, &passes](int64_t i) {
      const double value = dy[i];
      dy[i] = passes[i] != 0 ? value : 0;
    });
  }

  // A kernel may multiply by the mask, and so make NaN of a masked value that is not finite.
  // Nothing is owed in the lanes that have one.
  std::vector<int64_t> doubtful_lanes(const Bundle& bundle) const {
    if (!mask) return {};
    const std::vector<Summary> counts =
        bundle.summarize_pieces([&](int64_t first, int64_t count, double* terms) {
          StripOf<double> passes;
          diff_dst.read(first, count, terms);
          mask->read(first, count, passes.data());
          simd_for(count, [terms, &passes](int64_t i) {
            terms[i] = ((passes[i] == 0) & !is_finite(terms[i])) ? 1 : 0;
          });
        });
    std::vector<int64_t> lanes;
    for (int64_t lane = 0; lane < bundle.width; ++lane) {
      if (counts[lane].sum > 0) lanes.push_back(lane);
    }
    return lanes;
  }
};

struct Sinks {
  Sink* dst = nullptr;
  Sink* diff_scale = nullptr;
  Sink* diff_shift = nullptr;
  Sink* diff_src1 = nullptr;
};

// Sends diff_scale and diff_shift for the lanes of a bundle.
class ParameterGradients {
 public:
  ParameterGradients(const GradientRule& rule, const Sinks& sinks) : rule_(rule), sinks_(sinks) {}

  // This is a plain sum, which is owed exactly where it can be.
  void set_shift(int64_t lane, const Summary& dy) {
    shift_.value[lane] = dy.sum;
    shift_.bound[lane] =
        settle_nonfinite(dy.sum, rule_.sums.bound(dy.nonzero, dy.magnitude, dy.grain));
  }

  // `peak` is the most that a step on the way may reach. What an infinite input makes of the sum
  // depends on the formula.
  void set_scale(int64_t lane, const Summary& dy, const Summary& products, double bound,
                 double peak) {
    scale_.value[lane] = products.sum;
    const bool is_nan = std::isnan(products.sum) && !std::isinf(dy.sum) && peak < infinity;
    scale_.bound[lane] = is_nan ? 0 : infinity;
    if (is_finite(products.sum + bound + peak))
      scale_.bound[lane] = rule_.sums.unless_overflow(bound, peak);
  }

  void release(int64_t lane) { scale_.bound[lane] = shift_.bound[lane] = infinity; }

  void send(const Bundle& bundle) const {
    if (sinks_.diff_scale != nullptr)
      sinks_.diff_scale->take(bundle.first_group, bundle.width, scale_.estimates());
    if (sinks_.diff_shift != nullptr)
      sinks_.diff_shift->take(bundle.first_group, bundle.width, shift_.estimates());
  }

 private:
  const GradientRule& rule_;
  const Sinks& sinks_;
  EstimateStrip scale_;
  EstimateStrip shift_;
};

// What dst needs from each lane: dst = gain * (g - level - xhat * slope).
struct Lanes {
  StripOf<double> mean;
  StripOf<double> factor;
  StripOf<double> gain;
  StripOf<double> level;
  StripOf<double> slope;
  StripOf<double> level_error;
  StripOf<double> slope_error;
  StripOf<double> special;  // The bound of values that are not finite
};

// The pass over the groups that share their statistics. Where those share scale and shift too, as
// in a batch norm, the scale stays outside the sums, which then are the parameters' gradients.
class GroupPass {
 public:
  GroupPass(const NormGradientOp& op, const Context& context, const Node& node,
            Statistics& statistics, const Sinks& sinks, bool has_parameters)
      : rule_(context, node),
        sinks_(sinks),
        walk_(context, node, op.group_axes(context.view(node, "src").dims, node)),
        means_(walk_.by_lane(statistics.means())),
        factors_(walk_.by_lane(statistics.factors())),
        is_rms_(is_rms(node)),
        is_global_(has_global_stats(node)),
        sends_parameters_(has_parameters && has_parameter_gradients(node)) {
    if (!node.input("scale")) return;
    const View& scale = context.view(node, "scale");
    if (has_parameters) {
      lane_scale_ = walk_.by_lane(scale);
    } else {
      scale_ =
          walk_.groups.framed(op.aligned("scale", scale, context.view(node, "src").dims, node));
    }
  }

  const Groups& groups() const { return walk_.groups; }

  void run(const Bundle& bundle) const {
    Lanes lanes;
    means_.read(bundle.first_group, bundle.width, lanes.mean.data());
    factors_.read(bundle.first_group, bundle.width, lanes.factor.data());
    std::fill_n(lanes.gain.data(), bundle.width, 1);
    if (lane_scale_) lane_scale_->read(bundle.first_group, bundle.width, lanes.gain.data());
    for (int64_t lane = 0; lane < bundle.width; ++lane) lanes.gain[lane] *= lanes.factor[lane];
    const std::vector<int64_t> doubtful = walk_.doubtful_lanes(bundle);
    if (!is_global_ || sends_parameters_) sum_up(bundle, doubtful, lanes);
    const auto send = [&](Sink& sink, int64_t first, int64_t count, EstimateStrip& out) {
      for (const int64_t lane : doubtful) {
        for (int64_t i = lane; i < count; i += bundle.width) out.bound[i] = infinity;
      }
      sink.take(first, count, out.estimates());
    };
    bundle.for_each_piece([&](int64_t first, int64_t count) {
      EstimateStrip out;
      read_g(first, count, out.value.data());
      if (sinks_.diff_src1 != nullptr) {
        allow_flushing(count, out);
        send(*sinks_.diff_src1, first, count, out);
      }
      if (is_global_) {
        scale_only(bundle, lanes, count, out);
      } else {
        correct(bundle, lanes, first, count, out);
      }
      send(*sinks_.dst, first, count, out);
    });
  }

 private:
  void read_g(int64_t first, int64_t count, double* g) const {
    walk_.read_dy(first, count, g);
    if (!scale_) return;
    StripOf<double> scale;
    scale_->read(first, count, scale.data());
    simd_for(count, [g, &scale](int64_t i) { g[i] *= scale[i]; });
  }

  void sum_up(const Bundle& bundle, const std::vector<int64_t>& doubtful, Lanes& lanes) const {
    const std::vector<Summary> plain = bundle.summarize_pieces(
        [&](int64_t first, int64_t count, double* terms) { read_g(first, count, terms); });
    const std::vector<Summary> products =
        bundle.summarize_pieces([&](int64_t first, int64_t count, double* terms) {
          StripOf<double> x;
          walk_.src.read(first, count, x.data());
          read_g(first, count, terms);
          bundle.each(count, [terms, &x, &lanes](int64_t i, int64_t lane) {
            terms[i] *= (x[i] - lanes.mean[lane]) * lanes.factor[lane];
          });
        });
    ParameterGradients parameters(rule_, sinks_);
    for (int64_t lane = 0; lane < bundle.width; ++lane) {
      settle_lane(lane, plain[lane], products[lane], lanes, parameters);
    }
    for (const int64_t lane : doubtful) parameters.release(lane);
    if (sends_parameters_) parameters.send(bundle);
  }

  // level = sum(g) / n and slope = sum(g * xhat) / n each have their sum's error, a division's, and
  // r's once for each power of r that multiplies them. dst = a * g + b * src + c is legal too, and
  // rounds at the size of slope * mean * r. Its b may underflow.
  void settle_lane(int64_t lane, const Summary& plain, const Summary& products, Lanes& lanes,
                   ParameterGradients& parameters) const {
    const auto n = static_cast<double>(walk_.groups.members());
    const double factor = lanes.factor[lane];
    const double offset = std::abs(lanes.mean[lane]) * factor;
    const double on_plain = rule_.of_sum(plain, plain.nonzero);
    const Summary offsets{.magnitude = offset * plain.magnitude,
                          .squares = offset * offset * plain.squares};
    const double on_products = rule_.of_products(plain, products, offsets, factor, factor);
    const double reach = larger(1, larger(factor, 1 / factor));
    const double peak = (products.magnitude + (1 + 2 * offset) * plain.magnitude) * reach;
    parameters.set_shift(lane, plain);
    parameters.set_scale(lane, plain, products,
                         on_products + rule_.inversion * std::abs(products.sum),
                         std::isnan(peak) ? 0 : peak);

    const double own = rule_.inversion + rule_.division + rule_.rounding;
    const double underflow = 2 * plain.nonzero * rule_.sums.underflow * larger(factor, 1);
    const double level = lanes.level[lane] = is_rms_ ? 0 : plain.sum / n;
    const double slope = lanes.slope[lane] = products.sum / n;
    lanes.level_error[lane] = (is_rms_ ? 0 : on_plain / n) + own * std::abs(level) +
                              2 * rule_.rounding * offset * std::abs(slope) + underflow;
    lanes.slope_error[lane] =
        on_products / n + (own + 2 * rule_.inversion) * std::abs(slope) + underflow;
    const double gain = larger(std::abs(lanes.gain[lane]), 1);
    if (!(peak * gain * larger(factor, 1) <= rule_.sums.max)) lanes.level_error[lane] = infinity;
    const bool is_nan = std::isnan(level) || (std::isnan(slope) && is_finite(level));
    lanes.special[lane] = is_nan && factor != infinity ? 0 : infinity;
  }

  void correct(const Bundle& bundle, const Lanes& lanes, int64_t first, int64_t count,
               EstimateStrip& out) const {
    StripOf<double> x;
    walk_.src.read(first, count, x.data());
    bundle.each(count, [&out, &x, &lanes, own = rule_.inversion + rule_.rounding,
                        underflow = 4 * rule_.sums.underflow](int64_t i, int64_t lane) {
      const double g = out.value[i];
      const double special = lanes.special[lane];
      const double xhat = (x[i] - lanes.mean[lane]) * lanes.factor[lane];
      const double value = lanes.gain[lane] * (g - lanes.level[lane] - xhat * lanes.slope[lane]);
      const double unscaled =
          own * std::abs(g) + lanes.level_error[lane] + std::abs(xhat) * lanes.slope_error[lane];
      const double bound = std::abs(lanes.gain[lane]) * unscaled +
                           underflow * (1 + std::abs(x[i]) + std::abs(lanes.mean[lane]));
      out.value[i] = value;
      out.bound[i] = is_finite(value) ? smaller(bound, infinity) : special;
    });
  }

  // The three factors may meet in any order.
  void scale_only(const Bundle& bundle, const Lanes& lanes, int64_t count,
                  EstimateStrip& out) const {
    bundle.each(count, [&out, &lanes, own = rule_.inversion + rule_.rounding, sums = rule_.sums](
                           int64_t i, int64_t lane) {
      const double g = out.value[i];
      const double factor = lanes.factor[lane];
      const double gain = std::abs(lanes.gain[lane]);
      const double value = lanes.gain[lane] * g;
      const double reach = larger(larger(gain, gain / factor), larger(factor, 1));
      const double bound = own * std::abs(value) + 2 * sums.underflow * (reach + std::abs(g));
      const double special = factor == infinity ? infinity : 0;
      out.value[i] = value;
      out.bound[i] = is_finite(value) ? sums.unless_overflow(bound, std::abs(g) * reach) : special;
    });
  }

  void allow_flushing(int64_t count, EstimateStrip& dy) const {
    simd_for(count, [&dy, flushed = rule_.sums.underflow](int64_t i) {
      const double size = std::abs(dy.value[i]);
      dy.bound[i] = size < flushed ? size : 0;
    });
  }

  GradientRule rule_;
  const Sinks& sinks_;
  Walk walk_;
  View means_;
  View factors_;
  std::optional<View> scale_;       // By element
  std::optional<View> lane_scale_;  // By group
  bool is_rms_;
  bool is_global_;
  bool sends_parameters_;
};

// The pass for parameters that run across the groups, as in a layer norm. Each term has an r of its
// own, and so that r's error.
class ParameterPass {
 public:
  ParameterPass(const NormGradientOp& op, const Context& context, const Node& node,
                Statistics& statistics, const Sinks& sinks)
      : rule_(context, node),
        sinks_(sinks),
        statistics_(statistics),
        walk_(context, node, op.parameter_axes(context.view(node, "src").dims, node)) {
    const Dims& dims = context.view(node, "src").dims;
    means_ = walk_.groups.framed(op.aligned("mean", statistics.means(), dims, node));
    factors_ = walk_.groups.framed(op.aligned("var", statistics.factors(), dims, node));
  }

  const Groups& groups() const { return walk_.groups; }

  void run(const Bundle& bundle) const {
    ParameterGradients parameters(rule_, sinks_);
    const std::vector<Summary> plain = bundle.summarize_pieces(
        [&](int64_t first, int64_t count, double* terms) { walk_.read_dy(first, count, terms); });
    for (int64_t lane = 0; lane < bundle.width; ++lane) parameters.set_shift(lane, plain[lane]);
    if (sinks_.diff_scale != nullptr) find_scale(bundle, plain, parameters);
    parameters.send(bundle);
  }

 private:
  // Of dy * (src - mean) * r, or else of dy * mean * r.
  std::vector<Summary> summarize(const Bundle& bundle, bool has_src) const {
    return bundle.summarize_pieces([&](int64_t first, int64_t count, double* terms) {
      StripOf<double> x;
      StripOf<double> mean;
      StripOf<double> factor;
      walk_.read_dy(first, count, terms);
      means_.read(first, count, mean.data());
      factors_.read(first, count, factor.data());
      if (!has_src) return simd_for(count, [&](int64_t i) { terms[i] *= mean[i] * factor[i]; });
      walk_.src.read(first, count, x.data());
      simd_for(count, [&](int64_t i) { terms[i] *= (x[i] - mean[i]) * factor[i]; });
    });
  }

  void find_scale(const Bundle& bundle, const std::vector<Summary>& plain,
                  ParameterGradients& parameters) const {
    const std::vector<Summary> products = summarize(bundle, true);
    const std::vector<Summary> offsets = summarize(bundle, false);
    const double factor = statistics_.largest_factor();
    for (int64_t lane = 0; lane < bundle.width; ++lane) {
      const double bound = rule_.of_products(plain[lane], products[lane], offsets[lane],
                                             statistics_.least_factor(), factor) +
                           rule_.inversion * products[lane].magnitude;
      const double peak = (products[lane].magnitude + 2 * offsets[lane].magnitude) *
                              larger(1, 1 / statistics_.least_factor()) +
                          plain[lane].largest * factor;
      parameters.set_scale(lane, plain[lane], products[lane], bound, peak);
    }
  }

  GradientRule rule_;
  const Sinks& sinks_;
  const Statistics& statistics_;
  Walk walk_;
  View means_;
  View factors_;
};

template <class Pass>
void run_pass(const Pass& pass, std::initializer_list<Sink*> whole,
              std::initializer_list<Sink*> by_lane) {
  for (Sink* sink : whole) {
    if (sink != nullptr) sink->open(pass.groups().order());
  }
  for (Sink* sink : by_lane) {
    if (sink != nullptr) sink->open(pass.groups().kept_order());
  }
  pass.groups().for_each_bundle([&](const Bundle& bundle) { pass.run(bundle); });
}

}  // namespace

// The parameters of an empty batch have gradients too, which are sums of nothing.
void NormGradientOp::evaluate_empty(const Context& context, const Node& node,
                                    std::span<Sink* const> sinks) const {
  for (size_t i = 0; i < sinks.size(); ++i) {
    send_constant(context.graph.tensors[node.outputs[i].tensor], 0, 0, *sinks[i]);
  }
}

void NormGradientOp::evaluate(const Context& context, const Node& node,
                              std::span<Sink* const> sinks) const {
  const auto sink_of = [&](std::string_view role) -> Sink* {
    const auto port = std::ranges::find(node.outputs, role, &Port::role);
    return port == node.outputs.end() ? nullptr : sinks[port - node.outputs.begin()];
  };
  const Sinks to{sinks[0], sink_of("diff_scale"), sink_of("diff_shift"), sink_of("diff_src1")};
  const Dims& dims = context.view(node, "src").dims;
  const bool is_one_pass = group_axes(dims, node) == parameter_axes(dims, node);
  Statistics statistics(context, node);
  const GroupPass groups(*this, context, node, statistics, to, is_one_pass);
  if (is_one_pass) return run_pass(groups, {to.dst, to.diff_src1}, {to.diff_scale, to.diff_shift});
  run_pass(groups, {to.dst}, {});
  if (!has_parameter_gradients(node)) return;
  run_pass(ParameterPass(*this, context, node, statistics, to), {}, {to.diff_scale, to.diff_shift});
}

}  // namespace ulpgate
