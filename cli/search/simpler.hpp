#pragma once

#include <string>
#include <vector>

#include "drivers/grammar/words.hpp"

namespace ulpgate {

// The cases one step simpler than that of PlannedCase::words: with an option gone or shortened, or
// with a smaller shape. Backend, contract and fill stay. Not each of them is valid.
std::vector<Words> simpler_cases(const Words& words);

}  // namespace ulpgate
