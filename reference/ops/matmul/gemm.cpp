#include "reference/ops/matmul/gemm.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "reference/ops/matmul/gemm.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ulpgate::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::CappedTag<double, 8>;
constexpr int vectors = 3;
// Only AVX-512 has 32 registers.
constexpr int rows_in_registers = HWY_TARGET <= HWY_AVX3 ? 8 : 4;

template <int rows, bool fused>
HWY_INLINE void multiply_tile(const double* a, const double* b, int64_t depth, double* sums,
                              int64_t pitch) {
  const Tag d;
  const auto lanes = static_cast<int64_t>(hn::Lanes(d));
  hn::Vec<Tag> tile[rows][vectors];  // NOLINT(modernize-avoid-c-arrays): stays in registers
#pragma GCC unroll 24
  for (int i = 0; i < rows * vectors; ++i) {
    const double* sum = sums + i / vectors * pitch + i % vectors * lanes;
    tile[i / vectors][i % vectors] = hn::LoadU(d, sum);
    __builtin_prefetch(sum + vectors * lanes);  // The next tile's
  }
  for (int64_t k = 0; k < depth; ++k, a += panel_rows, b += panel_columns) {
#pragma GCC unroll 24
    for (int i = 0; i < rows * vectors; ++i) {
      const auto left = hn::Set(d, a[i / vectors]);
      const auto right = hn::Load(d, b + i % vectors * lanes);
      auto& sum = tile[i / vectors][i % vectors];
      sum = fused ? hn::MulAdd(left, right, sum) : hn::Add(hn::Mul(left, right), sum);
    }
  }
#pragma GCC unroll 24
  for (int i = 0; i < rows * vectors; ++i) {
    hn::StoreU(tile[i / vectors][i % vectors], d, sums + i / vectors * pitch + i % vectors * lanes);
  }
}

template <int rows, bool fused>
HWY_NOINLINE void multiply_panels(const PackedBlock& block, double* sums, int64_t pitch) {
  const auto step = static_cast<int64_t>(vectors * hn::Lanes(Tag()));
  // A's panel stays in the L1 cache while B's stream by from L2.
  for (int64_t row = 0; row < block.rows; row += rows) {
    const double* a = block.a + row / panel_rows * panel_rows * block.depth + row % panel_rows;
    for (int64_t column = 0; column < block.columns; column += step) {
      const int64_t within = column % panel_columns;
      const double* b = block.b + (column - within) * block.depth + within;
      multiply_tile<rows, fused>(a, b, block.depth, sums + row * pitch + column, pitch);
    }
  }
}

void multiply_block(const PackedBlock& block, double* sums, int64_t pitch) {
  const bool fused = block.products_are_exact;
  if (block.rows <= 2) {
    return (fused ? multiply_panels<1, true> : multiply_panels<1, false>)(block, sums, pitch);
  }
  constexpr int rows = rows_in_registers;
  (fused ? multiply_panels<rows, true> : multiply_panels<rows, false>)(block, sums, pitch);
}

}  // namespace ulpgate::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ulpgate {

HWY_EXPORT(multiply_block);

void multiply_add(const PackedBlock& block, double* sums, int64_t pitch) {
  HWY_DYNAMIC_DISPATCH(multiply_block)(block, sums, pitch);
}

}  // namespace ulpgate
#endif
