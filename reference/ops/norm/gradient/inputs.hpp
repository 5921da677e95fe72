#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include "core/float_math.hpp"
#include "reference/groups.hpp"
#include "reference/ops/doubles.hpp"
#include "reference/ops/norm/gradient/gradient.hpp"

// How the passes over a norm's gradient read its inputs.
namespace ulpgate {

// Each group's mean and r, in fp64.
class GivenStatistics {
 public:
  GivenStatistics(const Context& context, const Node& node)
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

  View means() { return view_of_doubles(means_.data(), dims_); }
  View factors() { return view_of_doubles(factors_.data(), dims_); }
  double largest_factor() const { return largest_factor_; }
  double least_factor() const { return least_factor_; }

 private:
  Dims dims_;
  std::vector<double> means_;
  std::vector<double> factors_;
  double largest_factor_ = 0;
  double least_factor_ = infinity;
};

// The full-sized inputs, in the order that suits sums along some axes.
struct GradientWalk {
  Groups groups;
  View src;
  View diff_dst;
  std::optional<View> mask;

  GradientWalk(const Context& context, const Node& node, const Dims& axes)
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

}  // namespace ulpgate
