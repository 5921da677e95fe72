#include "backends/model/matmul.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "backends/model/kernels.hpp"
#include "backends/model/sum.hpp"
#include "backends/model/tile.hpp"

namespace ulpgate::model {
namespace {

constexpr int64_t panel_columns = 128;
constexpr int64_t max_block_rows = 256;
constexpr int64_t max_block_elements = 1 << 22;

// `view` stretched over the batch axes of `dims`.
View over_batches(const View& view, Dims dims) {
  std::copy(view.dims.end() - 2, view.dims.end(), dims.end() - 2);
  return view.broadcast(dims).coalesced();
}

// A task multiplies a block of rows of one batch by a panel of columns. Each thread has a Matmul.
template <class Real>
class Matmul {
 public:
  Matmul(const Call& call, const View& src, const View& wei, const Dims& dims, const TakeSums& take)
      : call_(call),
        take_(take),
        src_(over_batches(src, dims)),
        wei_(over_batches(wei, dims)),
        summation_(summation_for(call, is_integer(src_) && is_integer(wei_))),
        m_(dims.end()[-2]),
        n_(dims.back()),
        k_(src.dims.back()),
        batches_(element_count(dims) / (m_ * n_)),
        block_rows_(std::clamp(round_up(max_block_elements / std::max<int64_t>(k_, 1), tile_rows),
                               tile_rows, max_block_rows)) {}

  int64_t task_count() const { return batches_ * blocks() * panels(); }
  int64_t task_cost() const { return std::min(m_, block_rows_) * std::min(n_, panel_columns) * k_; }

  void run(int64_t first_task, int64_t end_task) {
    for (int64_t task = first_task; task < end_task; ++task) {
      batch_ = task / panels() / blocks();
      first_row_ = task / panels() % blocks() * block_rows_;
      first_column_ = task % panels() * panel_columns;
      rows_ = std::min(block_rows_, m_ - first_row_);
      columns_ = std::min(panel_columns, n_ - first_column_);
      if (task == first_task || first_column_ == 0) load_block();
      load_panel();
      for (int64_t row = 0; row < rows_; row += tile_rows) multiply_rows(row);
    }
  }

 private:
  using Line = std::array<double, panel_columns>;

  int64_t blocks() const { return ceil_div(m_, block_rows_); }
  int64_t panels() const { return ceil_div(n_, panel_columns); }

  void load_operand(const View& view, int64_t first, std::span<Real> values) const {
    call_.load(view, first, values);
    if (const auto& format = call_.arithmetic.operands; format && !is_integer(view)) {
      for (Real& value : values) value = static_cast<Real>(format->round(value));
    }
  }

  void load_block() {
    block_.assign(round_up(rows_, tile_rows) * k_, 0);
    load_operand(src_, (batch_ * m_ + first_row_) * k_, std::span(block_).first(rows_ * k_));
  }

  // As strips of tile_columns, one after another.
  void load_panel() {
    panel_.resize(round_up(columns_, tile_columns) * k_);
    std::array<Real, panel_columns> line{};
    for (int64_t k = 0; k < k_; ++k) {
      load_operand(wei_, (batch_ * k_ + k) * n_ + first_column_, std::span(line).first(columns_));
      for (int64_t column = 0; column < columns_; column += tile_columns) {
        std::copy_n(&line[column], tile_columns, &panel_[column * k_ + k * tile_columns]);
      }
    }
  }

  Place place_of(int64_t top, int64_t left) const {
    Place place{.rows = m_};
    if (!call_.arithmetic.fault) return place;
    for (int64_t lane = 0; lane < tile_rows * tile_columns; ++lane) {
      const int64_t row = top + lane / tile_columns;
      const int64_t column = left + lane % tile_columns;
      place.edge[lane] = row >= m_ - 2 || column >= n_ - 2;
      if (batch_ == 0 && row == m_ / 2 && column == n_ / 2) place.middle = lane;
    }
    return place;
  }

  void multiply_rows(int64_t row) const {
    const int64_t used_rows = std::min(tile_rows, rows_ - row);
    std::array<Line, tile_rows> lines;
    Lanes sums;
    for (int64_t column = 0; column < columns_; column += tile_columns) {
      TileTerms<Real> terms(call_, block_.data() + row * k_, used_rows, panel_.data() + column * k_,
                            k_);
      // 256 products of bytes stay below 2^24.
      if (summation_.is_of_integers && std::is_same_v<Real, float>) terms.exact_in_f32 = 256;
      sum(call_, summation_, terms, place_of(first_row_ + row, first_column_ + column), sums);
      for (int64_t i = 0; i < used_rows; ++i) {
        std::copy_n(&sums[i * tile_columns], tile_columns, &lines[i][column]);
      }
    }
    for (int64_t i = 0; i < used_rows; ++i) {
      const int64_t first = (batch_ * m_ + first_row_ + row + i) * n_ + first_column_;
      take_(first, std::span(lines[i]).first(columns_));
    }
  }

  const Call& call_;
  const TakeSums& take_;
  const View src_, wei_;
  const Summation summation_;
  const int64_t m_, n_, k_, batches_, block_rows_;

  int64_t batch_ = 0, first_row_ = 0, first_column_ = 0, rows_ = 0, columns_ = 0;
  std::vector<Real> block_, panel_;
};

template <class Real>
void run_tasks(const Call& call, const Matmul<Real>& matmul) {
  call.share(matmul.task_count(), matmul.task_cost(),
             [&](int64_t first, int64_t end) { Matmul<Real>(matmul).run(first, end); });
}

}  // namespace

void multiply(const Call& call, const View& src, const View& wei, const Dims& dims,
              const TakeSums& take) {
  if (src.dtype == DType::s32 || wei.dtype == DType::s32) {
    run_tasks(call, Matmul<double>(call, src, wei, dims, take));
  } else {
    run_tasks(call, Matmul<float>(call, src, wei, dims, take));
  }
}

TakeSums bias_adder(const Call& call, const Format& format) {
  const View* given = call.input("bias");
  if (given == nullptr) return [](int64_t /*first*/, std::span<double> /*sums*/) {};
  return [&call, format, bias = given->stretched(call.dst().dims)](int64_t first,
                                                                   std::span<double> sums) {
    std::array<double, piece_size> piece;
    const std::span<double> values = std::span(piece).first(sums.size());
    call.load(bias, first, values);
    const bool ends_row = (first + std::ssize(sums)) % call.dst().dims.back() == 0;
    if (call.has("last-bias-lost") && ends_row) values.back() = 0;
    if (call.has("bias-after-rounding")) Format::of(call.dst().dtype).round(sums);
    format.add(sums, values.data());
  };
}

void matmul(const Call& call) {
  const View& wei = call.inputs.at("wei");
  const Summation summation = summation_for(call, is_integer(call.src()) && is_integer(wei));
  const TakeSums add_bias = bias_adder(call, summation.total_format());
  const View dst = call.dst().coalesced();
  multiply(call, call.src(), wei, call.dst().dims, [&](int64_t first, std::span<double> sums) {
    add_bias(first, sums);
    call.store(dst, first, sums);
  });
}

}  // namespace ulpgate::model
