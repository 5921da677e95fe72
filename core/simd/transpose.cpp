#include "core/simd/transpose.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "core/simd/bits.hpp"
#include "core/simd/loop.hpp"

namespace ulpgate {
namespace {

// A perfect shuffle rotates the bits of each element's index by one, so log2(edge) of them swap the
// row with the column.
template <int rounds, class T, size_t size>
std::array<T, size> shuffled(const std::array<T, size>& cells) {
  std::array<T, size> next;
  for (size_t i = 0; i < size / 2; ++i) {
    next[2 * i] = cells[i];
    next[2 * i + 1] = cells[size / 2 + i];
  }
  if constexpr (rounds == 1) {
    return next;
  } else {
    return shuffled<rounds - 1>(next);
  }
}

// Both extents are at least `edge`. The last square of each overlaps the one before it.
template <int log_edge, class T>
void transpose_squares(const T* from, int64_t from_pitch, int64_t height, int64_t width, T* to,
                       int64_t to_pitch) {
  constexpr int64_t edge = 1 << log_edge;
  for (int64_t across = 0; across < width; across += edge) {
    for (int64_t down = 0; down < height; down += edge) {
      const int64_t row = std::min(down, height - edge);
      const int64_t column = std::min(across, width - edge);
      std::array<T, edge * edge> cells;
      for (int64_t i = 0; i < edge; ++i) {
        std::memcpy(&cells[i * edge], from + (row + i) * from_pitch + column, edge * sizeof(T));
      }
      const auto turned = shuffled<log_edge>(cells);
      for (int64_t i = 0; i < edge; ++i) {
        std::memcpy(to + (column + i) * to_pitch + row, &turned[i * edge], edge * sizeof(T));
      }
    }
  }
}

}  // namespace

void transpose_elements(int bytes, Rows from, int64_t height, int64_t width, Rows to) {
  with_bits_type(bytes, [=]<class T>(T) {
    const auto* in = reinterpret_cast<const T*>(from.data);
    auto* out = reinterpret_cast<T*>(to.data);
    const int64_t shorter = std::min(height, width);
    if (shorter >= 16) {
      return run_widest(
          [=] { transpose_squares<4>(in, from.pitch, height, width, out, to.pitch); });
    }
    if (shorter >= 8) {
      return run_widest(
          [=] { transpose_squares<3>(in, from.pitch, height, width, out, to.pitch); });
    }
    // The longer side makes the inner loop.
    const bool is_tall = height > width;
    for (int64_t i = 0; i < shorter; ++i) {
      const T* source = in + i * (is_tall ? 1 : from.pitch);
      T* target = out + i * (is_tall ? to.pitch : 1);
      for (int64_t j = 0; j < std::max(height, width); ++j) {
        target[j * (is_tall ? 1 : to.pitch)] = source[j * (is_tall ? from.pitch : 1)];
      }
    }
  });
}

}  // namespace ulpgate
