#pragma once

#include <cmath>

#include "reference/math/sum_rule.hpp"
#include "reference/math/summary.hpp"
#include "reference/ops/norm/gradient/gradient.hpp"

namespace ulpgate {

// The error that a kernel may make in the two sums of a gradient, sum(t) and sum(t * xhat).
class GradientRule {
 public:
  GradientRule(const Context& context, const Node& node)
      : sums(context),
        rounding(6 * sums.unit),
        inversion(context.contract.sqrt_error() + context.contract.division_error() +
                  2 * sums.unit),
        division(context.contract.division_error()),
        has_random_signs_(context.fill_of(node, "diff_dst") == signs_fill) {}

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

}  // namespace ulpgate
