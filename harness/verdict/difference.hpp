#pragma once

#include <string>
#include <vector>

#include "core/view.hpp"

namespace ulpgate {

// The indices that are set, such as "3, 18-19".
std::string index_ranges(const std::vector<bool>& along);

// Where two tensors of one shape hold different values. All NaNs are equal, and so are both zeros.
struct Difference {
  int64_t count = 0;
  Dims first;  // The first such element, and its two values
  double left = 0;
  double right = 0;
  std::vector<bool> along;  // For each index along the chosen axis: whether any element there does

  Difference(const View& a, const View& b, int64_t axis = 0);

  std::string ranges() const { return index_ranges(along); }
};

}  // namespace ulpgate
