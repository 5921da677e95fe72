#pragma once

#include <cmath>

#include "reference/math/sum_rule.hpp"
#include "reference/math/summary.hpp"
#include "reference/ops/norm/gradient/gradient.hpp"
#include "reference/ops/norm/promise.hpp"

namespace ulpgate {

// The error that a kernel may make in the two sums of a gradient, sum(t) and sum(t * xhat).
class GradientRule {
 public:
  // Where `has_random_signs`, diff_dst has them.
  GradientRule(const Context& context, bool has_random_signs)
      : sums(context),
        rounding(6 * sums.unit),
        inversion(context.contract.sqrt_error() + context.contract.division_error() +
                  2 * sums.unit),
        division(context.contract.division_error()),
        has_random_signs_(has_random_signs) {}

  struct Error {
    double bound;
    double noise;

    Error operator+(double both) const { return {bound + both, noise + both}; }
    double relief() const { return bound - noise; }
  };

  SumRule sums;
  double rounding;   // Of one term: it is a product of up to five rounded factors
  double inversion;  // The relative error of r
  double division;

  // A kernel may scale each term by r or 1/n first, so no such sum is owed exactly. Adding a zero
  // is exact, so only `terms` others count. An addition errs in proportion to its partial sum.
  // With random signs those are a random walk, whose mean size exceeds four times the 2-norm of the
  // terms with a chance of about e^-24.
  Error of_sum(const Summary& sum, double terms) const {
    const double partial =
        has_random_signs_ ? smaller(sum.magnitude, 4 * std::sqrt(sum.squares)) : sum.magnitude;
    const double bound = sums.relative(terms) * partial + rounding * sum.magnitude;
    // The terms' own roundings may all lean one way where few values recur.
    return {bound, smaller(sums.shared_noise(sum) + rounding * sum.magnitude / 3, bound)};
  }

  // sum(t * src) - mean * sum(t) is legal. Its terms are up to |t * xhat| + |t * mean * r| and
  // |t * mean * r|, and `offsets` are the latter. Where t or t * r may underflow, its term may be
  // lost whatever its size. The other factors may underflow before r is applied.
  Error of_products(const Summary& plain, const Summary& products, const Summary& offsets,
                    double least_factor, double largest_factor) const {
    const bool may_vanish = plain.grain * smaller(least_factor, 1) < sums.underflow;
    const double underflow =
        (2 * plain.nonzero + plain.magnitude) * sums.underflow * larger(largest_factor, 1) +
        (may_vanish ? products.magnitude + 2 * offsets.magnitude : 0);
    const Error direct = of_sum(products, plain.nonzero);
    const Error offset = of_sum(offsets, plain.nonzero);
    return {direct.bound + 2 * offset.bound + underflow,
            direct.noise + 2 * offset.noise + underflow};
  }

 private:
  bool has_random_signs_;
};

}  // namespace ulpgate
