#include <vector>

#include "reference/ops/norm/gradient/passes.hpp"

namespace ulpgate {
namespace {

// The pass for parameters that run across the groups, as in a layer norm. Each term has an r of its
// own, and so that r's error.
class ParameterPass {
 public:
  ParameterPass(const NormGradientOp& op, const Context& context, const Node& node,
                const GradientRule& rule, GivenStatistics& statistics, const GradientSinks& sinks)
      : rule_(rule),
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
      const auto error = rule_.of_products(plain[lane], products[lane], offsets[lane],
                                           statistics_.least_factor(), factor) +
                         rule_.inversion * products[lane].magnitude;
      const double peak = (products[lane].magnitude + 2 * offsets[lane].magnitude) *
                              larger(1, 1 / statistics_.least_factor()) +
                          plain[lane].largest * factor;
      parameters.set_scale(lane, plain[lane], products[lane], error, peak);
    }
  }

  GradientRule rule_;
  const GradientSinks& sinks_;
  const GivenStatistics& statistics_;
  GradientWalk walk_;
  View means_;
  View factors_;
};

}  // namespace

void run_parameter_pass(const NormGradientOp& op, const Context& context, const Node& node,
                        const GradientRule& rule, GivenStatistics& statistics,
                        const GradientSinks& sinks) {
  const ParameterPass pass(op, context, node, rule, statistics, sinks);
  sinks.open_parameters(pass.groups());
  pass.groups().for_each_bundle([&](const Bundle& bundle) { pass.run(bundle); });
}

}  // namespace ulpgate
