#pragma once

#include "drivers/driver.hpp"
#include "drivers/grammar/words.hpp"
#include "reference/recipe.hpp"

namespace ulpgate {

// The problems that a driver draws, with some options held fixed.
struct ProblemSource {
  const Driver* driver = nullptr;
  Words fixed;  // They override what is drawn
};

// Reads `[GENERAL OPTIONS] [--DRIVER [ITS OPTIONS]]...`. Without a driver, it gives each one that
// can draw. Throws InputError.
std::vector<ProblemSource> parse_sources(const Words& arguments);

enum class Fills : uint8_t { standard, standard_and_others };

// The arguments of problem number `index`, which depend on nothing else. The sources take turns.
Words random_problem(const std::vector<ProblemSource>& sources, Random random, size_t index,
                     Fills fills);

}  // namespace ulpgate
