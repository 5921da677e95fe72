#pragma once

#include <span>
#include <vector>

#include "backends/model/call.hpp"

// The f32 values that a fused kernel keeps to itself, and their sums.
namespace ulpgate::model {

struct Matrix {
  Matrix(int64_t row_count, int64_t column_count)
      : rows(row_count), columns(column_count), values(rows * columns) {}

  // Matrix number `index` of a tensor's last two axes.
  static Matrix load(const Call& call, const View& view, int64_t index = 0);

  std::span<float> row(int64_t i) { return std::span(values).subspan(i * columns, columns); }
  std::span<const float> row(int64_t i) const {
    return std::span(values).subspan(i * columns, columns);
  }
  Matrix some_columns(int64_t first, int64_t count) const;

  int64_t rows;
  int64_t columns;
  std::vector<float> values;
};

// sums += left * right, with the rows of `right` from `first_row` on.
void multiply_add(const Call& call, const Summation& summation, const Matrix& left,
                  const Matrix& right, int64_t first_row, Matrix& sums);
// `left` may have fewer columns than `right` has rows.
Matrix product(const Call& call, const Summation& summation, const Matrix& left,
               const Matrix& right);
float add_up(const Summation& summation, std::span<const float> terms);

void round_to(const Format& format, std::span<float> values);
inline void round_to(DType dtype, std::span<float> values) { round_to(Format::of(dtype), values); }
inline constexpr Format tf32{.bits = 11};

// f16 in an f16 kernel, and bf16 in any other.
Format format_of_16_bits(const Call& call);
// The kernel's summation, with an accumulator of 16 bits if it has that fault.
Summation summation_narrowed_by(const Call& call, Fault fault);

}  // namespace ulpgate::model
