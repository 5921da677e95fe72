#pragma once

#include <cstdint>

#include "core/float_math.hpp"
#include "reference/estimate.hpp"

namespace ulpgate {

// Running figures over the regular elements: those where both sides are finite and in range.
struct Figures {
  // The sums for the PCCs are taken about these, so that a large mean does not cancel.
  double want_pivot = 0;
  double got_pivot = 0;
  double best_pivot = 0;

  int64_t regular = 0;
  int64_t inexact = 0;
  int64_t constrained = 0;
  int64_t not_close = 0;
  int64_t open = 0;  // Regular or not
  double want = 0;
  double got = 0;
  double best = 0;
  double want_want = 0;
  double got_got = 0;
  double best_best = 0;
  double want_got = 0;
  double want_best = 0;
  double max_abs = 0;
  double max_rel = 0;
  double max_ulp = 0;
  double max_ratio = 0;  // Among those that passed the screen
};

struct ScreenRule {
  Grid grid;
  double store_gaps;  // How far the store may round
  double flushed;     // Below this a zero is legal
  bool signed_zeros;  // Whether the sign of a zero is owed
  // The usual tolerances of an allclose gate, which decide nothing here.
  double rtol;
  double atol;
  bool may_saturate;  // Whether a value past the range may be stored as its end
};

struct Screened {
  // The elements that are not plainly right, for the exact rule to decide, with the rest of their
  // vectors.
  StripOf<double> place;  // In the strip
  StripOf<double> want;
  StripOf<double> bound;
  StripOf<double> got;
  int64_t suspects;
  // For every element, the bits of its error less those of its gap. The error is 0 unless regular.
  StripOf<int64_t> excess;
};

// The fast path of the judge. Updates the figures.
void screen(const ScreenRule& rule, Estimates want, const double* got, int64_t count,
            Figures& figures, Screened& screened);

}  // namespace ulpgate
