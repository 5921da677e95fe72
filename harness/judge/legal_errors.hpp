#pragma once

#include "reference/estimate.hpp"
#include "reference/recipe.hpp"

namespace ulpgate {

// Which way an error mostly goes.
enum class Lean : uint8_t {
  down,     // As truncation does
  to_zero,  // The same, but what is near zero vanishes, as in a flush
  up,
  none,  // Every result is correctly rounded, which keeps equal values equal
};

// Past this magnitude in an fp8 type, one legal kernel saturates and another does not.
double fp8_end(const Contract& contract, DType dtype);

// Evaluates a node as the worst legal kernel would: each value is moved by about its bound, and
// rounded to its tensor's type, or to the view's where that is a wider float. Each view must be
// able to hold a NaN, which marks a value that is not constrained.
void evaluate_with_legal_errors(const Context& context, const Node& node, Random random, Lean lean);

}  // namespace ulpgate
