#pragma once

#include <cstdint>
#include <string_view>

#include "core/dims.hpp"

namespace ulpgate {

// Where K lies in src or in wei.
inline int64_t depth_axis_of(std::string_view role, const Dims& dims) {
  return std::ssize(dims) - (role == "src" ? 1 : 2);
}

}  // namespace ulpgate
