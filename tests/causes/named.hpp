#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <string_view>

#include "core/text.hpp"
#include "tests/support/command.hpp"

namespace ulpgate::test {

// Whether the code says only what was seen.
inline bool is_symptom(std::string_view code) {
  return code == "beyond-limit" || code == "nonfinite" || code == "poison" || code == "drift" ||
         code.starts_with("not-");
}

// No failure may get another cause than these, and most must get one of them. A symptom is
// always allowed, and counts as named only if it is listed.
inline void expect_named(const Outcome& outcome, std::string_view causes) {
  size_t named = 0;
  for (const Result& result : outcome.results) {
    EXPECT_THAT(result.detail, testing::Not(testing::HasSubstr("own error"))) << result.repro;
    const bool is_listed = std::ranges::contains(split(causes, ' '), result.cause);
    if (result.status != Status::failed || (is_symptom(result.cause) && !is_listed)) continue;
    EXPECT_THAT(split(causes, ' '), testing::Contains(result.cause)) << result.repro << "\n"
                                                                     << result.detail;
    ++named;
  }
  EXPECT_GE(3 * named, 2 * outcome.count(Status::failed)) << "too many causes are unknown";
}

}  // namespace ulpgate::test
