#include "reference/ops/matmul/tile.hpp"

#include <hwy/aligned_allocator.h>

#include <algorithm>
#include <cstring>

#include "core/simd/convert.hpp"
#include "reference/ops/matmul/gemm.hpp"

namespace ulpgate {
namespace {

// A packed block of B this deep takes half a megabyte, so it stays in the L2 cache.
constexpr int64_t block_depth = 128;
// With few rows B is used once, so its block is kept within the L1 cache instead.
constexpr int64_t shallow_depth = 8;

// Only the pages that are used get touched.
struct Scratch {
  using Array = decltype(hwy::AllocateAligned<double>(0));
  static constexpr int64_t tile_size = (Tile::max_rows + 1) * (Tile::max_columns + 8);

  Array a = hwy::AllocateAligned<double>(Tile::max_rows * block_depth);
  Array b = hwy::AllocateAligned<double>(Tile::max_columns * block_depth);
  Array sums = hwy::AllocateAligned<double>(tile_size);
  Array magnitudes = hwy::AllocateAligned<double>(tile_size);
};

Scratch& scratch() {
  thread_local Scratch memory;
  return memory;
}

// The runs of a block lie far apart, so the processor cannot foresee the next.
constexpr int64_t runs_ahead = 4;

void prefetch_run(const std::byte* data, int64_t bytes) {
  for (int64_t at = 0; at < bytes; at += 64) __builtin_prefetch(data + at, 0, 2);
}

void read_run(DType dtype, const std::byte* data, int64_t stride, int64_t count, double* values) {
  if (stride == 1 || count == 1) return load_elements(dtype, data, count, values);
  View{dtype, {count}, {stride}, const_cast<std::byte*>(data)}.read(0, count, values);
}

// Converts terms `first` to first + depth - 1 of each vector into panels `width` vectors wide,
// reading along whichever axis is denser in memory.
template <int64_t width>
void pack(const Vectors& from, int64_t first, int64_t depth, double* panels) {
  const int64_t bytes = info(from.dtype).bytes;
  const std::byte* start = from.data + first * from.depth_stride * bytes;
  const int64_t padded = round_up(from.count, width);
  if (from.count >= 4 && (from.stride < from.depth_stride || depth < 4)) {
    StripOf<double> across;
    std::fill(&across[from.count], &across[padded], 0.0);
    for (int64_t k = 0; k < depth; ++k) {
      if (from.stride == 1 && first + k + runs_ahead < from.depth)
        prefetch_run(start + (k + runs_ahead) * from.depth_stride * bytes, from.count * bytes);
      read_run(from.dtype, start + k * from.depth_stride * bytes, from.stride, from.count,
               across.data());
      run_widest([&] {
        for (int64_t i = 0; i < padded; i += width) {
          independent_loop(width, [to = panels + i * depth + k * width,
                                   in = &across[i]](int64_t j) { to[j] = in[j]; });
        }
      });
    }
    return;
  }
  alignas(64) std::array<std::array<double, block_depth>, panel_rows> along;
  for (int64_t i = 0; i < padded; i += panel_rows) {
    for (int64_t j = 0; j < panel_rows; ++j) {
      if (i + j >= from.count) {
        std::fill_n(along[j].data(), depth, 0.0);
        continue;
      }
      if (from.depth_stride == 1 && i + j + 2 * runs_ahead < from.count)
        prefetch_run(start + (i + j + 2 * runs_ahead) * from.stride * bytes, depth * bytes);
      read_run(from.dtype, start + (i + j) * from.stride * bytes, from.depth_stride, depth,
               along[j].data());
    }
    simd_for(depth, [to = panels + i / width * width * depth + i % width, &along](int64_t k) {
      for (int64_t j = 0; j < panel_rows; ++j) to[k * width + j] = along[j][k];
    });
  }
}

// Either summarises the panels, or leaves their absolute values.
void digest(double* panels, int64_t count, int64_t width, int64_t depth,
            ColumnSummaries* summaries) {
  if (summaries == nullptr) {
    // Elements that meet an infinity are settled without their magnitude.
    return simd_for(round_up(count, width) * depth,
                    [=](int64_t i) { panels[i] = is_finite(panels[i]) ? std::abs(panels[i]) : 0; });
  }
  for (int64_t i = 0; i < count; i += width) summaries->add(panels + i * depth, depth, width, i);
}

}  // namespace

Tile::Tile(const Vectors& a, const Vectors& b)
    : a_(a),
      b_(b),
      pitch_(round_up(b.count, panel_columns)),
      sums_(scratch().sums.get()),
      magnitudes_(sums_) {
  rows.reset(round_up(a.count, panel_rows));
  columns.reset(pitch_);
  multiply(false, sums_);
}

void Tile::measure_magnitudes() {
  magnitudes_ = scratch().magnitudes.get();
  multiply(true, magnitudes_);
}

void Tile::multiply(bool absolute, double* into) {
  double* a = scratch().a.get();
  double* b = scratch().b.get();
  const bool is_exact =
      info(a_.dtype).precision + info(b_.dtype).precision <= info(DType::f64).precision;
  const bool streams_b = a_.count <= panel_rows && b_.stride == 1 && b_.count > 4 * panel_columns;
  const int64_t step = streams_b ? shallow_depth : block_depth;
  std::fill_n(into, round_up(a_.count, panel_rows) * pitch_, 0.0);
  for (int64_t first = 0; first < a_.depth; first += step) {
    const int64_t depth = std::min(step, a_.depth - first);
    pack<panel_rows>(a_, first, depth, a);
    pack<panel_columns>(b_, first, depth, b);
    digest(a, a_.count, panel_rows, depth, absolute ? nullptr : &rows);
    digest(b, b_.count, panel_columns, depth, absolute ? nullptr : &columns);
    multiply_add({a, b, a_.count, b_.count, depth, is_exact}, into, pitch_);
  }
}

}  // namespace ulpgate
