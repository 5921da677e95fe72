#pragma once

#include "core/contract.hpp"
#include "harness/verdict/screen.hpp"

namespace ulpgate {

// Which stored values an estimate allows: the verdict on one element. It is branch-free, so that it
// vectorises; a choice that is closed is a NaN, which equals nothing and is below nothing.
class StoreRule {
 public:
  // With `every_bit`, as in data movement, a subnormal is owed and a zero keeps its sign.
  StoreRule(const Contract& contract, DType dtype, bool every_bit);

  const ScreenRule& screen_rule() const { return screen_; }

  bool accepts(double want, double bound, double got) const {
    const double reach = larger(bound, 0);
    const bool is_free = (bound == infinity) | (want - reach <= free_below_) |
                         (smaller(std::abs(want), infinity) >= free_from_) |
                         (((want != want) | (bound != bound)) & (got >= nan_stands_in_from_));
    const bool is_due_nan = ((want != want) | (bound != bound)) & (got != got);
    const bool is_flushed = (got == 0) & (std::abs(want) - reach < screen_.flushed);
    const bool loses_sign = std::copysign(sign_weight_, got) != std::copysign(sign_weight_, want);
    const bool is_stored = lies_between(end(want - reach, -1), end(want + reach, 1), got);
    const bool is_mirrored = (bound == either_sign) & lies_between(-want, -want, got);
    return is_free | is_due_nan | is_mirrored | ((is_flushed | is_stored) & !loses_sign);
  }

  // The same for a strip, vectorised: 1 or 0 for each element.
  void accept_each(Estimates want, const double* got, int64_t count,
                   StripOf<int64_t>& verdicts) const;

  bool is_exact(double want, double got) const {
    const double best = grid_.round(want);
    return ((want != want) & (got != got)) | lies_between(best, best, got);
  }

  // What is due, as far as a saturating type holds it.
  double held(double want) const {
    const double capped = want > saturated_high_ ? saturated_high_ : want;
    return capped < saturated_low_ ? saturated_low_ : capped;
  }

  // The part of the error that the store cannot explain. It is at most the error before the store.
  double excess(double want, double got) const {
    const double due = held(want);
    const double gap = screen_.grid.gap(larger(std::abs(due), std::abs(got)));
    // Rounding through a wider type may cost a little more.
    const double rounding = (screen_.store_gaps + 0x1p-8) * gap + screen_.flushed;
    return larger(0, std::abs(got - due) - rounding);
  }

  // The largest error that is accepted, near enough.
  double limit(double want, double bound) const {
    const double rounded = larger(bound, 0) + screen_.store_gaps * screen_.grid.gap(want);
    return (is_finite(want) & (bound == bound) & (detour_weight_ > 0)) ? rounded : 0;
  }

 private:
  // The farthest that `value` may be rounded to one side, with no regard to the range. Rounding is
  // monotonic, so the legal results run from one end of the estimate, so rounded, to the other.
  // That settles ties, binade edges and overflow alike.
  double end(double value, double side) const {
    const double nearest = grid_.round(value);
    const double nudged = grid_.round(value + side * faithful_gaps_ * grid_.gap(value));
    const double direct = side * nearest < side * value ? nudged : nearest;
    const double detoured = grid_.round(detour_.round(static_cast<float>(value)));
    return (detoured - direct) * side * detour_weight_ > 0 ? detoured : direct;
  }

  // Whether `got` stands for a rounded value from `low` to `high`, in range or not.
  bool lies_between(double low, double high, double got) const {
    const bool is_inside = (low <= got) & (got <= high) & is_finite(got);
    const bool saturates =
        ((high > grid_.max) & ((got == saturated_high_) | (got == saturated_in_f32_))) |
        ((low < grid_.lowest) & (got == saturated_low_));
    const bool overflows = ((got == infinity) & (high >= infinite_from_)) |
                           ((got == -infinity) & (-low >= infinite_from_)) |
                           ((got != got) & (larger(high, -low) >= nan_from_));
    return is_inside | saturates | overflows;
  }

  ScreenRule screen_;
  Grid grid_;
  Grid detour_;           // The narrowest type that a store may pass through
  double detour_weight_;  // 1, or 0 where every bit is owed
  double sign_weight_;    // 1 where the sign of a zero is owed, else 0
  double faithful_gaps_;  // Takes a value to its farther neighbour, if that will do

  double saturated_low_ = not_a_number;
  double saturated_high_ = not_a_number;
  double saturated_in_f32_ = not_a_number;
  // The least rounded magnitudes that may be stored as an infinity, and as a NaN.
  double infinite_from_ = not_a_number;
  double nan_from_ = not_a_number;
  // In a type with no NaN, any value may stand for one.
  double nan_stands_in_from_ = not_a_number;
  // Nothing is owed for a value at or below the first, or of at least the second's magnitude.
  double free_below_ = not_a_number;
  double free_from_ = not_a_number;
};

}  // namespace ulpgate
