#pragma once

#include "reference/op.hpp"

namespace ulpgate {

// Adding a zero is exact, so the limit of such sums does not grow with their length.
constexpr OwnFill sparse_fill{"sparse",
                              "a few terms in each sum, which leave its limit a few roundings"};

// About eight values in each group of `n` along `axes`, and often at its ends. They are large, so
// that their mean stays among f16's normal values.
Recipe sparse_recipe(const Dims& axes, int64_t n);

}  // namespace ulpgate
