#include "backends/model/tile.hpp"

#include <array>
#include <cmath>
#include <cstring>

namespace ulpgate::model {
namespace {

constexpr int64_t vector_width = 8;
using Vector = float __attribute__((vector_size(vector_width * sizeof(float))));

// Nearly all of a large matmul's time goes here.
ULPGATE_ALSO_AVX2 void multiply_tile(const float* rows, const float* strip, int64_t depth, Run run,
                                     Lanes& sums) {
  static_assert(tile_columns == 2 * vector_width);
  Vector left_sums[tile_rows] = {};
  Vector right_sums[tile_rows] = {};
  for (int64_t i = 0, k = run.first; i < run.count; ++i, k += run.step) {
    Vector left;
    Vector right;
    std::memcpy(&left, strip + k * tile_columns, sizeof left);
    std::memcpy(&right, strip + k * tile_columns + vector_width, sizeof right);
    for (int64_t row = 0; row < tile_rows; ++row) {
      left_sums[row] += rows[row * depth + k] * left;
      right_sums[row] += rows[row * depth + k] * right;
    }
  }
  for (int64_t row = 0; row < tile_rows; ++row) {
    for (int64_t column = 0; column < vector_width; ++column) {
      sums[row * tile_columns + column] = left_sums[row][column];
      sums[row * tile_columns + vector_width + column] = right_sums[row][column];
    }
  }
}

// What is left of an f32 once its tf32 part is taken away.
double low_piece(double value) {
  const double high = Format::with_bits(11).round(value);
  return std::isfinite(high) ? value - high : 0;
}

}  // namespace

template <class Real>
void TileTerms<Real>::fetch(int64_t k, Lanes& terms) const {
  const bool skips_zeros = call_.has("zeros-skipped");
  for (size_t row = 0; row < lanes / tile_columns; ++row) {
    const double factor = rows_[row * count + k];
    for (int64_t column = 0; column < tile_columns; ++column) {
      const double product = factor * strip_[k * tile_columns + column];
      terms[row * tile_columns + column] = skips_zeros && factor == 0 ? 0 : product;
    }
  }
  if (call_.has("low-product-dropped")) {
    std::array<double, tile_columns> lows;
    for (int64_t i = 0; i < tile_columns; ++i) lows[i] = low_piece(strip_[k * tile_columns + i]);
    for (size_t row = 0; row < lanes / tile_columns; ++row) {
      const double low = low_piece(rows_[row * count + k]);
      for (int64_t i = 0; i < tile_columns; ++i) terms[row * tile_columns + i] -= low * lows[i];
    }
  }
  if (call_.has("products-in-bf16")) Format::of(DType::bf16).round(std::span(terms).first(lanes));
}

template <class Real>
void TileTerms<Real>::add_in_f32(Run run, Lanes& sums) const {
  if constexpr (std::is_same_v<Real, float>) {
    if (!call_.has("zeros-skipped") && !call_.has("products-in-bf16") &&
        !call_.has("low-product-dropped")) {
      return multiply_tile(rows_, strip_, count, run, sums);
    }
  }
  sums = {};
  Lanes terms;
  for (int64_t i = 0; i < run.count; ++i) {
    fetch(run.first + i * run.step, terms);
    Format{}.add(std::span(sums).first(lanes), terms.data());
  }
}

template class TileTerms<float>;
template class TileTerms<double>;

}  // namespace ulpgate::model
