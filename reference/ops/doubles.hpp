#pragma once

#include <cstddef>

#include "core/view.hpp"

// Views of the reference's own fp64 values.
namespace ulpgate {

// In row-major order.
inline View view_of_doubles(double* values, const Dims& dims) {
  return {DType::f64, dims, row_major_strides(dims), reinterpret_cast<std::byte*>(values)};
}

inline void set_all(const View& view, double value) {
  copy(view_of_doubles(&value, {}).broadcast(view.dims), view);
}

}  // namespace ulpgate
