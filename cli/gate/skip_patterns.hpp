#pragma once

#include <vector>

#include "cli/gate/case_name.hpp"

namespace ulpgate {

// Fewer cases than this are listed one by one.
constexpr size_t least_cases_per_pattern = 4;

struct LabelledCase {
  const CaseName* name;
  size_t label;  // Cases with one label may share a pattern; those with 0 must fit none
};

struct Cover {
  CaseName name;
  bool is_pattern;
  size_t label;
};

// Covers each labelled case once: by a pattern that only cases of its label fit, or else by name.
std::vector<Cover> cover_with_patterns(const std::vector<LabelledCase>& cases);

}  // namespace ulpgate
