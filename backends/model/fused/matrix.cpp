#include "backends/model/fused/matrix.hpp"

#include <algorithm>

#include "backends/model/sum.hpp"
#include "backends/model/tile.hpp"

namespace ulpgate::model {
namespace {

// The sums so far, and then more terms. Zeros fill the first block of a tensor core, so that its
// later blocks hold the same terms as without the sums.
class Continued : public Terms {
 public:
  Continued(const Lanes& so_far, const Terms& more)
      : Terms(tensor_core_block + more.count, more.lanes), so_far_(so_far), more_(more) {}

  void fetch(int64_t k, Lanes& terms) const override {
    if (k >= tensor_core_block) return more_.fetch(k - tensor_core_block, terms);
    terms = k == 0 ? so_far_ : Lanes{};
  }
  void add_in_f32(Run run, Lanes& sums) const override {
    sums = {};
    Lanes terms;
    for (int64_t i = 0; i < run.count; ++i) {
      fetch(run.first + i * run.step, terms);
      Format{}.add(std::span(sums).first(lanes), terms.data());
    }
  }

 private:
  const Lanes so_far_;
  const Terms& more_;
};

class Values : public Terms {
 public:
  explicit Values(std::span<const float> values) : Terms(std::ssize(values), 1), values_(values) {}

  void fetch(int64_t k, Lanes& terms) const override { terms[0] = values_[k]; }
  void add_in_f32(Run run, Lanes& sums) const override {
    float total = 0;
    for (int64_t i = 0; i < run.count; ++i) total += values_[run.first + i * run.step];
    sums[0] = total;
  }

 private:
  const std::span<const float> values_;
};

// A tensor core or a narrow accumulator adds into the sums so far, and each step rounds them.
void add_to(const Summation& summation, const Terms& terms, Lanes& sums) {
  if (summation.order == Order::tensor_core || summation.accumulator != Format{}) {
    const Continued continued(sums, terms);
    return add_in_order(summation, continued, {0, continued.count}, sums);
  }
  Lanes more;
  add_in_order(summation, terms, {0, terms.count}, more);
  Format{}.add(std::span(sums).first(terms.lanes), more.data());
}

}  // namespace

Matrix Matrix::load(const Call& call, const View& view, int64_t index) {
  Matrix matrix(view.dims.end()[-2], view.dims.back());
  call.load(view.coalesced(), index * std::ssize(matrix.values), std::span(matrix.values));
  return matrix;
}

Matrix Matrix::some_columns(int64_t first, int64_t count) const {
  Matrix part(rows, count);
  for (int64_t i = 0; i < rows; ++i) std::copy_n(&row(i)[first], count, part.row(i).begin());
  return part;
}

void multiply_add(const Call& call, const Summation& summation, const Matrix& left,
                  const Matrix& right, int64_t first_row, Matrix& sums) {
  const int64_t depth = left.columns;
  std::vector<float> padded = left.values;
  padded.resize(round_up(left.rows, tile_rows) * depth);
  std::vector<float> strip(depth * tile_columns);
  for (int64_t column = 0; column < right.columns; column += tile_columns) {
    const int64_t width = std::min(tile_columns, right.columns - column);
    for (int64_t k = 0; k < depth; ++k) {
      std::copy_n(&right.row(first_row + k)[column], width, &strip[k * tile_columns]);
    }
    for (int64_t top = 0; top < left.rows; top += tile_rows) {
      const int64_t height = std::min(tile_rows, left.rows - top);
      Lanes tile{};
      for (int64_t i = 0; i < height; ++i) {
        std::copy_n(&sums.row(top + i)[column], width, &tile[i * tile_columns]);
      }
      add_to(summation,
             TileTerms<float>(call, padded.data() + top * depth, height, strip.data(), depth),
             tile);
      for (int64_t i = 0; i < height; ++i) {
        std::copy_n(&tile[i * tile_columns], width, &sums.row(top + i)[column]);
      }
    }
  }
}

Matrix product(const Call& call, const Summation& summation, const Matrix& left,
               const Matrix& right) {
  Matrix sums(left.rows, right.columns);
  multiply_add(call, summation, left, right, 0, sums);
  return sums;
}

float add_up(const Summation& summation, std::span<const float> terms) {
  // A tensor core only multiplies matrices. Other sums go to the vector unit beside it.
  Summation in_vectors = summation;
  if (summation.order == Order::tensor_core) in_vectors.order = Order::lanes;
  Lanes sums;
  add_in_order(in_vectors, Values(terms), {0, std::ssize(terms)}, sums);
  return static_cast<float>(sums[0]);
}

void round_to(const Format& format, std::span<float> values) {
  if (format == Format{}) return;
  for (float& value : values) value = static_cast<float>(format.round(value));
}

Format format_of_16_bits(const Call& call) {
  return Format::of(call.src().dtype == DType::f16 ? DType::f16 : DType::bf16);
}

Summation summation_narrowed_by(const Call& call, Fault fault) {
  if (!call.has(fault)) return summation_for(call, /*integers=*/false);
  return {.accumulator = format_of_16_bits(call), .chunk = 128};
}

}  // namespace ulpgate::model
