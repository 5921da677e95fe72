#include "harness/files/content_digest.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <istream>

namespace ulpgate {

void ContentDigest::add(std::string_view bytes) {
  value = value * 0x9E3779B97F4A7C15 + std::hash<std::string_view>()(bytes);
}

void ContentDigest::add(std::istream& file, int64_t count) {
  for (std::array<char, 1 << 16> block; count > 0 && file; count -= file.gcount()) {
    file.read(block.data(), std::min<int64_t>(count, block.size()));
    add(std::string_view(block.data(), file.gcount()));
  }
}

}  // namespace ulpgate
