#pragma once

#include <algorithm>
#include <array>

#include "core/dims.hpp"

namespace ulpgate {

// Splits elements first to first + count - 1, in row-major order, into runs along the last axis.
// Calls visit(offset, length, done) with each run's offset by `strides` and the elements before it.
template <class Visit>
void for_each_run(const Dims& dims, const Dims& strides, int64_t first, int64_t count,
                  const Visit& visit) {
  if (count == 0) return;
  const size_t last = dims.size() - 1;
  std::array<int64_t, max_view_rank> at;
  int64_t offset = 0;
  for (size_t axis = last + 1; axis-- > 0;) {
    at[axis] = axis == 0 ? first : first % dims[axis];
    first = axis == 0 ? 0 : first / dims[axis];
    offset += at[axis] * strides[axis];
  }
  for (int64_t done = 0; done < count;) {
    const int64_t length = std::min(dims[last] - at[last], count - done);
    visit(offset, length, done);
    done += length;
    at[last] += length;
    offset += length * strides[last];
    for (size_t axis = last; axis > 0 && at[axis] == dims[axis]; --axis) {
      offset += strides[axis - 1] - dims[axis] * strides[axis];
      at[axis] = 0;
      ++at[axis - 1];
    }
  }
}

}  // namespace ulpgate
