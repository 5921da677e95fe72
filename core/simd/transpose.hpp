#pragma once

#include <cstddef>
#include <cstdint>

namespace ulpgate {

// Rows of adjacent elements, `pitch` elements from one to the next.
struct Rows {
  std::byte* data;
  int64_t pitch;
};

// Column i of `from`, which has `height` rows of `width` elements, becomes row i of `to`.
void transpose_elements(int bytes, Rows from, int64_t height, int64_t width, Rows to);

}  // namespace ulpgate
