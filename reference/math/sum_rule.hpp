#pragma once

#include "core/float_math.hpp"
#include "reference/estimate.hpp"
#include "reference/math/summary.hpp"

namespace ulpgate {

// The error that a contract allows in a sum of terms, added in any order.
struct SumRule {
  double unit;        // u: one operation, rounded to nearest
  double addition;    // One addition: u, or 2u if it may truncate
  double chain;       // The most additions that count
  double exact_span;  // How many grains the accumulator holds
  double underflow;   // The absolute error of an operation that underflows
  double max;
  double promoted_after;  // The most terms that meet in the accumulator before f32 takes them over
  double per_chunk = 1 / promoted_after;
  double least_leaning = addition > unit ? 1 : 0.125;  // See noise()

  explicit SumRule(const Context& context)
      : unit(context.contract.unit()),
        addition(context.contract.addition_error()),
        chain(static_cast<double>(context.contract.longest_chain)),
        exact_span(1 / unit),
        underflow(context.contract.underflow_error()),
        max(context.contract.accumulator_max()),
        promoted_after(context.contract.promoted_after > 0
                           ? static_cast<double>(context.contract.promoted_after)
                           : infinity) {}

  // Integers are added in s32, exactly, unless some order leaves its range.
  static bool fits_s32(double magnitude) { return magnitude < 0x1p31; }

  // Each addition errs by at most `addition` times a partial sum, which sum|term| bounds, and n
  // terms need n - 1 of them. One more step covers rounding each term, as when it is a product,
  // and another the final truncation in a tensor core. With promotion, a term takes part in the
  // additions of its own chunk alone, and the chunks are added in f32.
  double relative(double terms) const {
    const double counted = smaller(terms, chain);
    const double chunks = counted > promoted_after ? counted * per_chunk + 1 : 0;
    return (smaller(counted, promoted_after) + 1) * addition + chunks * 0x1p-23;
  }

  // Every partial sum is a multiple of the grain and at most sum|term|. If the accumulator holds
  // all such numbers, then no order and no rounding mode changes a bit.
  bool is_exact(double magnitude, double grain) const {
    return (magnitude <= grain * exact_span) & (grain >= underflow);
  }

  // Terms on a grain that cannot underflow give no partial sum that does.
  double underflow_bound(double terms, double grain) const {
    return grain >= underflow ? 0 : 2 * terms * underflow;
  }

  // `bound`, unless some order of terms this large overflows.
  double unless_overflow(double bound, double magnitude) const {
    return magnitude + bound > max ? infinity : bound;
  }

  double bound(double terms, double magnitude, double grain) const {
    const double rounding = relative(terms) * magnitude + underflow_bound(terms, grain);
    return unless_overflow(is_exact(magnitude, grain) ? 0 : rounding, magnitude);
  }

  // The expected error, where partial sums are about `partial` in size. It has two parts.
  //
  // Independent roundings of a serial sum come to 0.24 * sqrt(n) * u * partial. That is doubled,
  // and 4u stands for the terms' own roundings.
  //
  // Roundings that lean one way add up. Equal terms lean most, and reach 3/8 of the worst case
  // since the partial sums only grow to their full size; so an eighth of it is expected, and three
  // times that is allowed. Terms of one sign that vary in size may have the large ones first, which
  // doubles it. Truncation always leans. Rounding to nearest leans as far as the terms share a
  // sign, and a little where few values recur. Beside a peak every partial sum is large and small
  // terms may all vanish, so there the allowance exceeds the worst case.
  double noise(double terms, double partial, double magnitude, bool is_peaked,
               double variation = 1) const {
    const double one_signed = smaller(partial / magnitude, 1);
    const double leaning =
        larger(one_signed, least_leaning) + one_signed * smaller(2 * variation, 1);
    const double drift = relative(terms) * (is_peaked ? 0.5 : leaning / 8);
    return (unit * (4 + std::sqrt(terms) / 2) + drift) * partial;
  }

  // Partial sums wander by the terms' 2-norm on the way to their total, unless the terms are
  // sorted.
  double noise(const Summary& s) const {
    const double partial = larger(std::sqrt(s.squares + s.sum * s.sum), s.reach / 2);
    const double variation =
        std::sqrt(larger(s.nonzero * s.squares / (s.magnitude * s.magnitude) - 1, 0));
    return noise(s.nonzero, partial, s.magnitude, s.is_peaked(), variation);
  }

  // For a sum of mixed signs whose one error reaches a whole slice. A truncating serial sum errs by
  // a normal 0.21 * n * addition * norm, and a slice's allowance must hold six times that.
  double shared_noise(const Summary& s) const { return 3.5 * noise(s); }
};

// Turns the bound of the finite terms into that of a `value` that may not be finite: it is owed
// exactly, unless the finite terms may overflow, to the other infinity, and so give NaN.
inline double settle_nonfinite(double value, double bound) {
  const double nonfinite = bound < infinity ? 0 : not_a_number;
  return is_finite(value) ? bound : nonfinite;
}

}  // namespace ulpgate
