#pragma once

#include <optional>

#include "core/float_math.hpp"
#include "reference/estimate.hpp"
#include "reference/recipe.hpp"

// What a replay does to each tensor: it adds the op's expected error, and rounds.
namespace ulpgate {

// Past this magnitude in an fp8 type, one legal kernel saturates and another does not.
double fp8_end(const Contract& contract, DType dtype);

// The expected error of each estimate for a tensor of that type; infinite where it is open.
void find_noise(DType dtype, Estimates estimates, int64_t count, double* noise);

// How one tensor errs in one replay.
struct Manner {
  Random random;
  double lean;   // 1 or -1: a part of each error points away from zero, or towards it
  double shift;  // 1 or -1: the sign of a part that all elements share
  // Values are rounded as if scaled by this, as flash attention's are by their row's sum. Unlike a
  // random error, that treats equal values alike. At 1 it is the type's own rounding.
  double scale;
  double gain = 1;  // A probe magnifies all errors so many times, and its twin by the negative
  // Integers are rounded up or down at random, as ties to even are.
  bool dithers = false;
  // Nothing is added, but a value within its noise of zero becomes zero. So results meet poles
  // exactly.
  bool is_quiet = false;

  static Manner quiet() { return {.lean = -1, .scale = 1, .is_quiet = true}; }
  // The even replays have one manner for all tensors, so that errors add up from node to node. The
  // odd ones have one for each, so that they do not cancel.
  static Manner of(int64_t replay, TensorId id);
};

// Stores a tensor as a legal kernel might. NaN marks a value that is open.
class ErringKeeper : public Sink {
 public:
  struct Views {
    View stored;                    // f32, or f64 for s32
    std::optional<View> unrounded;  // For an output
    std::optional<View> roundings;  // A probe writes its own here, and its twin reads them
  };

  ErringKeeper(const Contract& contract, DType dtype, bool is_rounded, const Manner& manner,
               Views views);

  void open(const Dims& order) override;
  void take(int64_t first, int64_t count, Estimates estimates) override;

 private:
  void find_roundings(const double* values, int64_t first, int64_t count, double* roundings) const;
  void settle_range(const double* noise, int64_t count, double* values) const;

  const Contract& contract_;
  DType dtype_;
  bool is_rounded_;
  Manner manner_;
  Views views_;
};

}  // namespace ulpgate
