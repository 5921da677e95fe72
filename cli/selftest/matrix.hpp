#pragma once

#include <string>
#include <vector>

#include "cli/selftest/score.hpp"

namespace ulpgate {

// The matrix of kernels against fills and gates, then the wrong verdicts, then the totals.
std::string matrix_text(const std::vector<Score>& scores);

}  // namespace ulpgate
