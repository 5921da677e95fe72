#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "reference/ops/norm/gradient/passes.hpp"

namespace ulpgate {
namespace {

// What dst needs from each lane: dst = gain * (g - level - xhat * slope).
struct Lanes {
  StripOf<double> mean;
  StripOf<double> factor;
  StripOf<double> gain;
  StripOf<double> level;
  StripOf<double> slope;
  StripOf<double> level_error;
  StripOf<double> slope_error;
  StripOf<double> level_relief;  // What the noise lacks of each error
  StripOf<double> slope_relief;
  StripOf<double> special;  // The bound of values that are not finite
};

// The pass over the groups that share their statistics. Where those share scale and shift too, as
// in a batch norm, the scale stays outside the sums, which then are the parameters' gradients.
class GroupPass {
 public:
  GroupPass(const NormGradientOp& op, const Context& context, const Node& node,
            const GradientRule& rule, GivenStatistics& statistics, const GradientSinks& sinks,
            bool has_parameters)
      : rule_(rule),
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
    const auto send = [&](Sink& sink, int64_t first, int64_t count, NoisyStrip& out) {
      for (const int64_t lane : doubtful) {
        for (int64_t i = lane; i < count; i += bundle.width) out.bound[i] = infinity;
      }
      sink.take(first, count, out.estimates());
    };
    bundle.for_each_piece([&](int64_t first, int64_t count) {
      NoisyStrip out;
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
    const auto on_plain = rule_.of_sum(plain, plain.nonzero);
    const Summary offsets{.sum = offset * plain.sum,
                          .magnitude = offset * plain.magnitude,
                          .squares = offset * offset * plain.squares,
                          .nonzero = plain.nonzero,
                          .reach = offset * plain.reach};
    const auto on_products = rule_.of_products(plain, products, offsets, factor, factor);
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
    lanes.level_error[lane] = (is_rms_ ? 0 : on_plain.bound / n) + own * std::abs(level) +
                              2 * rule_.rounding * offset * std::abs(slope) + underflow;
    lanes.slope_error[lane] =
        on_products.bound / n + (own + 2 * rule_.inversion) * std::abs(slope) + underflow;
    lanes.level_relief[lane] = is_rms_ ? 0 : on_plain.relief() / n;
    lanes.slope_relief[lane] = on_products.relief() / n;
    const double gain = larger(std::abs(lanes.gain[lane]), 1);
    if (!(peak * gain * larger(factor, 1) <= rule_.sums.max)) lanes.level_error[lane] = infinity;
    const bool is_nan = std::isnan(level) || (std::isnan(slope) && is_finite(level));
    lanes.special[lane] = is_nan && factor != infinity ? 0 : infinity;
  }

  void correct(const Bundle& bundle, const Lanes& lanes, int64_t first, int64_t count,
               NoisyStrip& out) const {
    StripOf<double> x;
    walk_.src.read(first, count, x.data());
    bundle.each(count, [&out, &x, &lanes, own = rule_.inversion + rule_.rounding,
                        underflow = 4 * rule_.sums.underflow,
                        max = rule_.sums.max](int64_t i, int64_t lane) {
      const double g = out.value[i];
      const double special = lanes.special[lane];
      const double xhat = (x[i] - lanes.mean[lane]) * lanes.factor[lane];
      const double value = lanes.gain[lane] * (g - lanes.level[lane] - xhat * lanes.slope[lane]);
      const double unscaled =
          own * std::abs(g) + lanes.level_error[lane] + std::abs(xhat) * lanes.slope_error[lane];
      const double bound = std::abs(lanes.gain[lane]) * unscaled +
                           underflow * (1 + std::abs(x[i]) + std::abs(lanes.mean[lane]));
      out.noise[i] =
          bound - std::abs(lanes.gain[lane]) *
                      (lanes.level_relief[lane] + std::abs(xhat) * lanes.slope_relief[lane]);
      // The bracket may overflow before the gain brings it back.
      const bool overflows =
          std::abs(g) + std::abs(lanes.level[lane]) + std::abs(xhat * lanes.slope[lane]) > max;
      out.value[i] = value;
      out.bound[i] = is_finite(value) ? (overflows ? infinity : smaller(bound, infinity)) : special;
    });
  }

  // The three factors may meet in any order.
  void scale_only(const Bundle& bundle, const Lanes& lanes, int64_t count, NoisyStrip& out) const {
    bundle.each(count, [&out, &lanes, own = rule_.inversion + rule_.rounding, sums = rule_.sums](
                           int64_t i, int64_t lane) {
      const double g = out.value[i];
      const double factor = lanes.factor[lane];
      const double gain = std::abs(lanes.gain[lane]);
      const double value = lanes.gain[lane] * g;
      const double reach = larger(larger(gain, gain / factor), larger(factor, 1));
      const double bound = own * std::abs(value) + 2 * sums.underflow * (reach + std::abs(g));
      const double special = factor == infinity ? infinity : 0;
      out.noise[i] = bound;
      out.value[i] = value;
      out.bound[i] = is_finite(value) ? sums.unless_overflow(bound, std::abs(g) * reach) : special;
    });
  }

  void allow_flushing(int64_t count, NoisyStrip& dy) const {
    simd_for(count, [&dy, flushed = rule_.sums.underflow](int64_t i) {
      const double size = std::abs(dy.value[i]);
      dy.bound[i] = dy.noise[i] = size < flushed ? size : 0;
    });
  }

  GradientRule rule_;
  const GradientSinks& sinks_;
  GradientWalk walk_;
  View means_;
  View factors_;
  std::optional<View> scale_;       // By element
  std::optional<View> lane_scale_;  // By group
  bool is_rms_;
  bool is_global_;
  bool sends_parameters_;
};

}  // namespace

void run_group_pass(const NormGradientOp& op, const Context& context, const Node& node,
                    const GradientRule& rule, GivenStatistics& statistics,
                    const GradientSinks& sinks, bool has_parameters) {
  const GroupPass pass(op, context, node, rule, statistics, sinks, has_parameters);
  sinks.open_elements(pass.groups());
  if (has_parameters) sinks.open_parameters(pass.groups());
  pass.groups().for_each_bundle([&](const Bundle& bundle) { pass.run(bundle); });
}

}  // namespace ulpgate
