#pragma once

#include <array>
#include <string_view>

#include "harness/result.hpp"

namespace ulpgate {

// In the order of Status.
constexpr std::array<std::string_view, 5> status_names{"PASSED", "FAILED", "SKIPPED", "MISTRUSTED",
                                                       "KNOWN"};

constexpr std::string_view to_string(Status status) {
  return status_names[static_cast<size_t>(status)];
}

inline bool is_failure(Status status) {
  return status == Status::failed || status == Status::mistrusted || status == Status::known;
}

// Whether the result turns its run red.
inline bool is_red(const Result& result) {
  return result.status == Status::failed || result.status == Status::mistrusted ||
         !result.surprise.empty();
}

// Why it does, in a word: a failure's cause, or else what the known failures did not expect.
inline std::string_view red_code(const Result& result) {
  if (is_failure(result.status)) return result.cause;
  return result.status == Status::passed ? "now-passes" : "new-skip";
}

}  // namespace ulpgate
