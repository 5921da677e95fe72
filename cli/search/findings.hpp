#pragma once

#include <string>
#include <vector>

#include "harness/result.hpp"

namespace ulpgate {

// Failures that look like one fault: they have one cause, and shrink to the same options.
struct Finding {
  Result smallest;
  std::string first_repro;  // As it was drawn
  bool replays = true;
  size_t cases = 1;

  // Whether `failure` has this cause, comes from this kernel, and has each option that `smallest`
  // could not do without.
  bool covers(const Result& failure) const;
  // A regression case with its comments, for a batch file.
  std::string batch_entry() const;
};

// The repros, under their causes.
std::string findings_text(const std::vector<Finding>& findings);

}  // namespace ulpgate
