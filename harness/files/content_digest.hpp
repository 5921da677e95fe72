#pragma once

#include <cstdint>
#include <iosfwd>
#include <string_view>

namespace ulpgate {

// Tells whether contents have changed. It is no defence against someone who means to hide a change.
struct ContentDigest {
  uint64_t value = 0;

  void add(std::string_view bytes);
  // The next bytes of a file, or as many as it has.
  void add(std::istream& file, int64_t count = INT64_MAX);
};

}  // namespace ulpgate
