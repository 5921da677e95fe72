#include "harness/verdict/rule.hpp"

#include <algorithm>
#include <cmath>

namespace ulpgate {

double noise_allowance(int64_t elements) {
  return slice_allowance +
         (element_allowance - slice_allowance) / std::sqrt(static_cast<double>(elements));
}

void ReplayedNorms::add(double norm) {
  ++count_;
  sum_ += norm;
  squares_ += norm * norm;
}

double ReplayedNorms::expected() const { return std::sqrt(squares_ / count_); }

double ReplayedNorms::allowed() const {
  const double mean = sum_ / count_;
  const double variance = std::max(squares_ - sum_ * mean, 0.0) / (count_ - 1);
  return 2 * mean + element_allowance * std::sqrt(variance);
}

// The RMS of 2, 4 or 8 normal values falls short by these factors once in 1,000 to 10,000 times.
double expected_error(double own, double usual, int64_t replays) {
  const double shortfall = 1 + 128 / static_cast<double>(replays * replays);
  return std::clamp(usual, own, shortfall * own);
}

bool wants_another_draw(const Progress& progress) {
  // A fault can hide behind one lucky rounding, so a case with fewer constrained outputs than this
  // is drawn again, while that is cheap.
  constexpr int64_t wanted_constrained = 16;
  constexpr int64_t max_draws = 32;
  constexpr int64_t cheap_elements = 1 << 20;

  const auto [done, constrained, outputs, elements, wanted, must_draw_all, is_random] = progress;
  if (!is_random) return false;
  if (must_draw_all) return done < wanted;
  if (done >= max_draws) return false;
  if (constrained == 0 && outputs < 4096 && done < 8) return true;
  if (done < std::min<int64_t>(wanted, 4)) return true;
  // Where eight draws and many outputs have constrained nothing, the fill does not suit the case.
  const bool is_futile = constrained == 0 && done >= 8 && done * outputs >= max_draws;
  return (done < wanted || (constrained < wanted_constrained && !is_futile)) &&
         done * elements < cheap_elements;
}

}  // namespace ulpgate
