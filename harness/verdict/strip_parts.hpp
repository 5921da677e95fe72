#pragma once

#include <vector>

#include "core/parallel.hpp"
#include "reference/estimate.hpp"

namespace ulpgate {

// Covers 0 to count - 1 with add(part, first, length), a strip at a time. Each task has a part of
// its own, so whatever is made of the parts in their order does not depend on the threads.
template <class Part, class Add>
std::vector<Part> gather_by_strips(int64_t count, const Add& add) {
  std::vector<Part> parts(ceil_div(count, elements_per_task));
  parallel_pieces(count, strip_length, [&](int64_t first, int64_t length) {
    Part& part = parts[first / elements_per_task];
    part = add(part, first, length);
  });
  return parts;
}

}  // namespace ulpgate
