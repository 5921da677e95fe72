#pragma once

#include <cmath>

#include "reference/ops/norm/gradient/inputs.hpp"
#include "reference/ops/norm/gradient/rule.hpp"

namespace ulpgate {

struct GradientSinks {
  Sink* dst = nullptr;
  Sink* diff_scale = nullptr;
  Sink* diff_shift = nullptr;
  Sink* diff_src1 = nullptr;

  void open_elements(const Groups& groups) const {
    dst->open(groups.order());
    if (diff_src1 != nullptr) diff_src1->open(groups.order());
  }
  void open_parameters(const Groups& groups) const {
    for (Sink* sink : {diff_scale, diff_shift}) {
      if (sink != nullptr) sink->open(groups.kept_order());
    }
  }
};

// Sends diff_scale and diff_shift for the lanes of a bundle.
class ParameterGradients {
 public:
  ParameterGradients(const GradientRule& rule, const GradientSinks& sinks)
      : rule_(rule), sinks_(sinks) {}

  // This is a plain sum, which is owed exactly where it can be.
  void set_shift(int64_t lane, const Summary& dy) {
    shift_.value[lane] = dy.sum;
    shift_.bound[lane] =
        settle_nonfinite(dy.sum, rule_.sums.bound(dy.nonzero, dy.magnitude, dy.grain));
    shift_.noise[lane] = rule_.sums.noise(dy) + rule_.sums.underflow_bound(dy.nonzero, dy.grain);
  }

  // `peak` is the most that a step on the way may reach. What an infinite input makes of the sum
  // depends on the formula.
  void set_scale(int64_t lane, const Summary& dy, const Summary& products,
                 GradientRule::Error error, double peak) {
    scale_.value[lane] = products.sum;
    scale_.noise[lane] = error.noise;
    const bool is_nan = std::isnan(products.sum) && !std::isinf(dy.sum) && peak < infinity;
    scale_.bound[lane] = is_nan ? 0 : infinity;
    if (is_finite(products.sum + error.bound + peak))
      scale_.bound[lane] = rule_.sums.unless_overflow(error.bound, peak);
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
  const GradientSinks& sinks_;
  NoisyStrip scale_;
  NoisyStrip shift_;
};

// Sends dst and diff_src1, and under `has_parameters` the other two as well.
void run_group_pass(const NormGradientOp& op, const Context& context, const Node& node,
                    const GradientRule& rule, GivenStatistics& statistics,
                    const GradientSinks& sinks, bool has_parameters);
// Sends diff_scale and diff_shift.
void run_parameter_pass(const NormGradientOp& op, const Context& context, const Node& node,
                        const GradientRule& rule, GivenStatistics& statistics,
                        const GradientSinks& sinks);

}  // namespace ulpgate
