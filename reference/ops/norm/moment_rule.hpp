#pragma once

#include "reference/math/sum_rule.hpp"
#include "reference/ops/norm/promise.hpp"

namespace ulpgate {

// The error that a contract allows in a group's mean and variance.
//
// Let e be the relative error of a sum and a division, and rms = sqrt(var + mean^2), so that
// k = rms / sqrt(var) is the condition number.
//   The mean errs by at most e * mean|x| <= e * rms.
//   Two passes err by var * e, plus the square of the mean's error.
//   Welford's update has the mean's error in each term, which adds var * e * k on sorted rows.
// That would also admit E[x^2] - E[x]^2 in long rows. But where the sum is exact and the order
// random, two passes have the mean to within a division, and Welford's errors are independent:
// about u * sqrt(n) * rms / 3 in the mean, and u * k * var in the variance. A mean that scales
// each term first errs by up to n * u * |mean|. That is allowed until its square reaches an
// eighth of the one-pass formula's own error, u * rms^2, past which the two cannot be told apart.
//
// An excess of the variance has a tighter bound. On small integers, the roundings to nearest of
// Welford's sum are independent, and those of a prescaled one cancel but for a sixteenth of their
// worst case. That shows n - 1 for n up to n = 12,000.
class MomentRule {
 public:
  struct Bounds {
    double mean;
    double var;
    double var_excess;
  };

  // For groups of `n` elements with that promise.
  MomentRule(const Context& context, double n, MomentPromise promise)
      : rule_(context),
        n_(n),
        root_n_(std::sqrt(n)),
        division_(context.contract.division_error()),
        e_(rule_.relative(n + 2) + 2 * division_),
        prescaled_(smaller(n * rule_.addition / 2, std::sqrt(rule_.unit / 8))),
        unshuffled_(promise != MomentPromise::none ? 0 : infinity),
        // Where no square stands out, their partial sums average half of the total.
        on_squares_(promise == MomentPromise::exact_moments
                        ? smaller(e_, e_ / 2 + 16 * rule_.addition)
                        : e_),
        underflow_(2 * n * rule_.underflow) {
    const double steps = smaller(n, rule_.chain);
    on_rounded_ = (4 * std::sqrt(steps) + steps / 16) * rule_.unit + 2 * division_;
  }

  Bounds about_mean(double mean, double var) const {
    const double rms = std::sqrt(var + mean * mean);
    const double spread = std::sqrt(var);
    const double prescaled = prescaled_ * (std::abs(mean) + 4 * spread / root_n_);
    const double running = 4 * root_n_ * rule_.unit * rms;
    const double on_mean =
        smaller(e_ * rms, larger(prescaled, running) + division_ * rms + unshuffled_);
    const double on_var =
        smaller(e_ * spread * rms, 8 * rule_.addition * spread * rms + unshuffled_) +
        on_mean * on_mean;
    // Merging two halves' moments multiplies a squared difference by their counts first.
    const double largest_step = n_ * (4 * var + on_mean * on_mean);
    return {rule_.unless_overflow(on_mean + underflow_, n_ * rms),
            rule_.unless_overflow(on_squares_ * var + on_var + underflow_, largest_step),
            on_rounded_ * var + on_var + underflow_};
  }

  // For a mean of squares.
  Bounds about_zero(double var) const {
    return {0, rule_.unless_overflow(on_squares_ * var + underflow_, n_ * var),
            on_rounded_ * var + underflow_};
  }

  struct Noise {
    double mean;
    double var;
  };

  // The order of the terms is not known here, and sorted ones take the partial sums to half of
  // n * spread. `farthest` is the range of the group, or about that.
  Noise noise(double mean, double var, double farthest, bool is_about_zero) const {
    const bool is_peaked = farthest * farthest > 144 * var;
    const double size = std::sqrt(mean * mean + var / 16);
    const double on_mean = is_about_zero
                               ? 0
                               : rule_.noise(n_, size, size, is_peaked, std::sqrt(var) / size) +
                                     division_ * size + underflow_;
    // The mean's error may be three times its noise, so its square is a third of nine times that.
    const double on_var = rule_.noise(n_, var, var, is_peaked) + division_ * var +
                          on_mean * (std::sqrt(var) + 3 * on_mean) + underflow_;
    return {on_mean, on_var};
  }

 private:
  SumRule rule_;
  double n_;
  double root_n_;
  double division_;
  double e_;
  double prescaled_;
  double unshuffled_;  // Infinite, unless the sum is exact and the order random
  double on_squares_;
  double on_rounded_;
  double underflow_;
};

}  // namespace ulpgate
