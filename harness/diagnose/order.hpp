#pragma once

#include <string>

#include "harness/diagnose/adder.hpp"

namespace ulpgate {

// The order in which a kernel adds, in words. `bits` is the width of its accumulator, which takes
// the first `n` terms.
std::string order_of_summation(const Adder& adder, int bits, int64_t n);

// Whether small terms that each vanish beside a large one still add up, as in Kahan's sum.
bool is_compensated(const Adder& adder, int bits);

}  // namespace ulpgate
