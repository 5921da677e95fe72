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

constexpr std::string_view got_worse_code = "got-worse";
constexpr std::string_view looser_contract_code = "looser-contract";

// Such as "--matmul".
inline std::string_view driver_of(const Result& result) {
  return std::string_view(result.repro).substr(0, result.repro.find(' '));
}

// Why a result is red, in a word: a failure's cause, or what the known failures did not expect.
inline std::string_view red_code(const Result& result) {
  if (!result.surprise_code.empty()) return result.surprise_code;
  if (is_failure(result.status)) return result.cause;
  return result.status == Status::passed ? "now-passes" : "new-skip";
}

}  // namespace ulpgate
