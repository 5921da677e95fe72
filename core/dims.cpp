#include "core/dims.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include "core/error.hpp"
#include "core/text.hpp"

namespace ulpgate {

int64_t element_count(const Dims& dims) {
  return std::accumulate(dims.begin(), dims.end(), int64_t{1}, std::multiplies<>());
}

Dims row_major_strides(const Dims& dims) {
  Dims strides(dims.size());
  // An empty axis counts as one element, so that the others keep their order.
  int64_t stride = 1;
  for (size_t axis = dims.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= std::max<int64_t>(dims[axis], 1);
  }
  return strides;
}

Dims coordinates_of(int64_t row_major_index, const Dims& dims) {
  Dims coordinates(dims.size());
  for (size_t axis = dims.size(); axis-- > 0;) {
    coordinates[axis] = row_major_index % dims[axis];
    row_major_index /= dims[axis];
  }
  return coordinates;
}

Dims permute(const Dims& values, const Dims& order) {
  Dims permuted;
  permuted.reserve(order.size());
  for (const int64_t axis : order) permuted.push_back(values[axis]);
  return permuted;
}

int64_t count_along(const Dims& dims, const Dims& axes) {
  return element_count(permute(dims, axes));
}

bool contains(const Dims& axes, int64_t axis) { return std::ranges::contains(axes, axis); }

Dims all_axes(size_t rank) {
  Dims axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

int64_t normalize_axis(int64_t axis, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  if (axis < -count || axis >= count) {
    throw InputError("axis {} is outside a tensor of rank {}", axis, rank);
  }
  return axis < 0 ? axis + count : axis;
}

Dims broadcast_dims(const Dims& a, const Dims& b) {
  if (a.size() < b.size()) return broadcast_dims(b, a);
  Dims dims = a;
  for (size_t i = 0; i < b.size(); ++i) {
    int64_t& extent = dims[a.size() - b.size() + i];
    if (extent != b[i] && extent != 1 && b[i] != 1) {
      throw InputError("shapes {} and {} do not broadcast", to_string(a), to_string(b));
    }
    if (extent == 1) extent = b[i];
  }
  return dims;
}

void check_dims(const Dims& dims) {
  if (dims.empty() || dims.size() > max_rank) {
    throw InputError("a tensor has 1 to {} dimensions, got {}", max_rank, dims.size());
  }
  double count = 1;
  for (const int64_t extent : dims) {
    if (extent < 0) throw InputError("shape {} has a negative dimension", to_string(dims));
    count *= static_cast<double>(std::max<int64_t>(extent, 1));
  }
  if (count > max_elements) {
    throw InputError("shape {} is too large: the limit is 2^40 elements", to_string(dims));
  }
}

Dims parse_dims(std::string_view text) {
  Dims dims;
  try {
    for (const std::string& extent : split(lowercase(text), 'x')) {
      dims.push_back(parse_integer(extent));
    }
  } catch (const InputError& error) {
    throw InputError("'{}' is not a shape such as 2x3x4: {}", text, error.what());
  }
  return dims;
}

std::string to_string(const Dims& dims) { return join(dims, "x"); }

}  // namespace ulpgate
