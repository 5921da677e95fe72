#pragma once

#include <array>
#include <string>
#include <vector>

#include "harness/report/summary.hpp"

namespace ulpgate {

// How the results of one file differ from those of another, case by case.
class RunDiff {
 public:
  // An error has grown if it is more than `factor` times what it was. Throws InputError.
  RunDiff(const std::string& old_path, const std::string& new_path, double factor);

  ExitStatus exit_status() const;
  std::string text() const;
  std::string markdown() const;

  // Those before `fixed` are regressions.
  enum Kind : uint8_t {
    new_failure,
    other_cause,
    worse_failure,
    now_skipped,
    less_accurate,
    looser_contract,
    fixed,
    now_runs,
    more_accurate,
    added,
    gone,
    kinds
  };

 private:
  std::string verdict() const;
  size_t regressions() const;
  std::string listing(size_t kind, size_t most) const;

  // Each change as two lines: the repro, and what changed.
  std::array<std::vector<std::string>, kinds> changes_;
  std::vector<std::string> notes_;
  size_t in_both_ = 0;
  bool has_checked_ = false;  // Whether any of those ran in the new file
  size_t missing_ = 0;        // From the new file
};

}  // namespace ulpgate
