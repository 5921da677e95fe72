#pragma once

#include <string_view>

// The only excuse for missing a fault of the zoo: a size at which a correct kernel errs as much.
// tests/model measures that it does, and docs/zoo.md lists these rows.
namespace ulpgate::model {

struct Escape {
  std::string_view fault;
  std::string_view size;  // The last word of the problem
};

inline constexpr Escape known_escapes[] = {
    {"reciprocal-12-bits", "67x2052:67x1"},
};

}  // namespace ulpgate::model
