#pragma once

#include <string_view>

// The only excuse for missing a fault of the zoo: a size at which a correct kernel errs as much.
// tests/model measures that it does, and docs/zoo.md lists these rows.
namespace ulpgate::model {

struct Escape {
  std::string_view fault;
  std::string_view size;   // The last word of the problem
  std::string_view peers;  // The correct kernels, with spaces between them
};

inline constexpr Escape known_escapes[] = {
    {"reciprocal-12-bits", "67x2052:67x1", "truncating-running-mean truncating-serial"},
};

}  // namespace ulpgate::model
