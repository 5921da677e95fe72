#include "reference/math/summary.hpp"

#include <algorithm>
#include <bit>

#include "core/dims.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "reference/math/summary.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ulpgate::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

void add_rows(ColumnSummaries& to, const double* table, int64_t rows, int64_t columns,
              int64_t first) {
  const hn::CappedTag<double, ColumnSummaries::lanes> d;
  const hn::RebindToUnsigned<decltype(d)> du;
  const auto exponent = hn::BitCast(d, hn::Set(du, exponent_bits));
  for (int64_t column = 0; column < columns; column += static_cast<int64_t>(hn::Lanes(d))) {
    const int64_t at = first + column;
    auto sum = hn::Load(d, &to.sum[at]);
    auto magnitude = hn::Load(d, &to.magnitude[at]);
    auto squares = hn::Load(d, &to.squares[at]);
    auto largest = hn::Load(d, &to.largest[at]);
    auto grain = hn::Load(d, &to.grain[at]);
    auto nonzero = hn::Load(d, &to.nonzero[at]);
    auto bits = hn::Load(d, &to.bits[at]);
    auto reach = hn::Load(d, &to.reach[at]);
    for (int64_t row = 0; row < rows; ++row) {
      const auto term = hn::LoadU(d, table + row * columns + column);
      const auto size = hn::IfThenElseZero(hn::Lt(hn::Abs(term), exponent), hn::Abs(term));
      const auto counts = hn::Gt(size, hn::Zero(d));
      // As grain_of does it.
      const auto one_less = hn::BitCast(d, hn::Sub(hn::BitCast(du, size), hn::Set(du, 1)));
      const auto is_power = hn::Eq(size, hn::And(size, exponent));
      const auto lowest = hn::Sub(size, hn::IfThenZeroElse(is_power, hn::And(size, one_less)));
      sum = hn::Add(sum, term);
      reach = hn::Max(reach, hn::Abs(sum));
      magnitude = hn::Add(magnitude, size);
      squares = hn::Add(squares, hn::Mul(size, size));
      largest = hn::Max(largest, size);
      grain = hn::IfThenElse(counts, hn::Min(grain, lowest), grain);
      nonzero = hn::IfThenElse(counts, hn::Add(nonzero, hn::Set(d, 1.0)), nonzero);
      bits = hn::Or(bits, size);
    }
    hn::Store(sum, d, &to.sum[at]);
    hn::Store(magnitude, d, &to.magnitude[at]);
    hn::Store(squares, d, &to.squares[at]);
    hn::Store(largest, d, &to.largest[at]);
    hn::Store(grain, d, &to.grain[at]);
    hn::Store(nonzero, d, &to.nonzero[at]);
    hn::Store(bits, d, &to.bits[at]);
    hn::Store(reach, d, &to.reach[at]);
  }
}

}  // namespace ulpgate::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ulpgate {

HWY_EXPORT(add_rows);

void Summary::append(const Summary& later) {
  const double farthest = larger(reach, std::abs(sum) + later.reach);
  interleave(later);
  reach = farthest;
}

void Summary::interleave(const Summary& other) {
  reach += other.reach;
  sum += other.sum;
  magnitude += other.magnitude;
  squares += other.squares;
  largest = larger(largest, other.largest);
  grain = smaller(grain, other.grain);
  nonzero += other.nonzero;
  bits |= other.bits;
}

int Summary::precision() const { return 53 - std::countr_zero(bits | ~fraction_bits); }

void ColumnSummaries::reset(int64_t columns) {
  simd_for(round_up(columns, lanes), [this](int64_t i) {
    sum[i] = magnitude[i] = squares[i] = largest[i] = nonzero[i] = bits[i] = reach[i] = 0;
    grain[i] = infinity;
  });
}

void ColumnSummaries::add(const double* table, int64_t rows, int64_t columns, int64_t first) {
  HWY_DYNAMIC_DISPATCH(add_rows)(*this, table, rows, columns, first);
}

Summary ColumnSummaries::operator[](int64_t column) const {
  return {sum[column],
          magnitude[column],
          squares[column],
          largest[column],
          grain[column],
          nonzero[column],
          std::bit_cast<uint64_t>(bits[column]),
          reach[column]};
}

}  // namespace ulpgate
#endif
