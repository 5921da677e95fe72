#pragma once

#include <cstdint>

// The verdict's thresholds, and when to stop drawing. All are pure functions of a few counts.
// docs/verdict.md has the whole rule on one page.
namespace ulpgate {

// The multiples of its expected error that an element may have, and that a large slice may have by
// RMS. SumRule::noise is a third of what roundings that all lean one way come to, and twice the
// standard deviation of independent ones; under truncation it is about that deviation.
constexpr double element_allowance = 12;
constexpr double slice_allowance = 3;

// For a slice of so many elements, whose RMS scatters as one over their root.
double noise_allowance(int64_t elements);

// The norms that one slice's error had in each replay.
class ReplayedNorms {
 public:
  void add(double norm);
  double expected() const;
  // Twice the mean, and twelve standard deviations. Independent errors leave little but the first.
  // One error that all elements share gives 8.8 sigma, which 24 replays let chance reach once in
  // 4e7 slices. The norm of any one replay is allowed.
  double allowed() const;

 private:
  double count_ = 0;
  double sum_ = 0;
  double squares_ = 0;
};

// An element's expected error, from its `own` RMS over so many replays and the `usual` one in its
// row. The row stands in for as much as few replays may fall short by chance.
double expected_error(double own, double usual, int64_t replays);

// What the draws of a case have come to, none having failed.
struct Progress {
  int64_t draws = 0;
  int64_t constrained = 0;   // Elements in which a zero would have been wrong
  int64_t outputs = 0;       // Elements of the first output
  int64_t elements = 0;      // Of the graph
  int64_t draws_wanted = 1;  // To show all that the fill has
  bool must_draw_all = false;
  bool is_random = true;  // Whether another draw gives other values
};

// A further draw can only find a failure. It never clears one.
bool wants_another_draw(const Progress& progress);

}  // namespace ulpgate
