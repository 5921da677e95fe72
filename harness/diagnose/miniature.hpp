#pragma once

#include <functional>

#include "harness/diagnose/suspect.hpp"

namespace ulpgate {

// A search takes dozens of runs and evaluations, so a large case hands it to a corner of itself.

// Runs the first few slices of a failing run alone. Where the kernel gives them the same wrong
// values, about as often and as far off as in the whole, the fault depends on neither size nor
// place, and this returns what `search` finds in them.
Explanation search_miniature(
    Program& program, const Terms& terms, const Values& run, const OutputResult& wrong,
    const std::function<Explanation(Program& small, const Values& small_run)>& search);

}  // namespace ulpgate
