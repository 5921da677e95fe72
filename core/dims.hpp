#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ulpgate {

// Extents, strides, coordinates or axis numbers: one integer per axis.
using Dims = std::vector<int64_t>;

constexpr size_t max_rank = 12;
// A view may split axes, but a coalesced one has no more than this.
constexpr size_t max_view_rank = 64;
constexpr int64_t max_elements = int64_t{1} << 40;

int64_t element_count(const Dims& dims);
Dims row_major_strides(const Dims& dims);
Dims coordinates_of(int64_t row_major_index, const Dims& dims);
// Element i of the result is values[order[i]].
Dims permute(const Dims& values, const Dims& order);
// The product of the extents of these axes.
int64_t count_along(const Dims& dims, const Dims& axes);
bool contains(const Dims& axes, int64_t axis);
// 0, 1, ..., rank - 1
Dims all_axes(size_t rank);

// Counts a negative axis from the end. Throws InputError outside the rank.
int64_t normalize_axis(int64_t axis, size_t rank);

// NumPy's rule: aligned at the last axis, an extent of 1 stretches. Throws InputError otherwise.
Dims broadcast_dims(const Dims& a, const Dims& b);

// Throws InputError for a shape past the limits above. An extent may be zero.
void check_dims(const Dims& dims);

// "2x3x4". Only the syntax is checked.
Dims parse_dims(std::string_view text);
std::string to_string(const Dims& dims);

constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t round_up(int64_t a, int64_t b) { return ceil_div(a, b) * b; }

}  // namespace ulpgate
