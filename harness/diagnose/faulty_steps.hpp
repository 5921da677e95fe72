#pragma once

#include "harness/diagnose/rerun.hpp"

// Ways to compute a node that are wrong as kernels often are.
namespace ulpgate {

struct RowSum {
  int64_t lost = 0;  // Of the last terms
  DType accumulator = DType::f64;

  double of(std::span<const double> row) const;
};

enum class SoftmaxFormula : uint8_t { stable, without_max, log_of_quotient };
Rerun::Step softmax_with(RowSum sum, SoftmaxFormula formula = SoftmaxFormula::stable);

// For a norm over the last axis.
struct NormSteps {
  RowSum sum = {};
  int lost_degrees = 0;
  bool adds_eps_outside = false;
};
Rerun::Step norm_with(NormSteps steps);
Rerun::Step with_eps(double eps);

// A matmul that rounds to `accumulator` after each term.
Rerun::Step serial_product(DType accumulator);

// The node reads a changed copy of each input whose role is one of `roles`.
Rerun::Step with_changed(const std::vector<std::string>& roles,
                         const std::function<double(double)>& change);
// The node reads `value` in place of the last `lost` elements of src along `axis`.
Rerun::Step with_tail(int64_t axis, int64_t lost, double value);

}  // namespace ulpgate
