#include "backends/model/format.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace ulpgate::model {
namespace {

constexpr int f64_bits = 53;

double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(1023 + exponent) << 52);
}

// Has no branch on the value, so that loops over it vectorise.
template <Rounding rounding>
double round_one(const Format& format, double value) {
  constexpr uint64_t exponent_bits = 0x7ffULL << 52;
  const double magnitude = std::abs(value);
  const double held = std::min(std::max(magnitude, format.min_normal), format.overflow);
  const auto binade = std::bit_cast<double>(std::bit_cast<uint64_t>(held) & exponent_bits);
  const double gap = binade * power_of_two(1 - format.bits);
  // Doubles near `shifter` lie one gap apart, so the addition itself rounds to nearest even.
  const double shifter = gap * 0x1p52;
  double rounded = (magnitude + shifter) - shifter;
  if constexpr (rounding == Rounding::truncate) rounded -= rounded > magnitude ? gap : 0;
  if constexpr (rounding == Rounding::ties_away)
    rounded += magnitude - rounded == gap / 2 ? gap : 0;
  return std::copysign(rounded >= format.overflow ? HUGE_VAL : rounded, value);
}

template <class ValueAt>
[[gnu::always_inline]] inline void round_each(const Format format, std::span<double> results,
                                              ValueAt value_at) {
  const size_t count = results.size();
  if (format.bits == f64_bits) {
    for (size_t i = 0; i < count; ++i) results[i] = value_at(i);
  } else if (format.rounding == Rounding::nearest) {
    for (size_t i = 0; i < count; ++i)
      results[i] = round_one<Rounding::nearest>(format, value_at(i));
  } else if (format.rounding == Rounding::truncate) {
    for (size_t i = 0; i < count; ++i)
      results[i] = round_one<Rounding::truncate>(format, value_at(i));
  } else {
    for (size_t i = 0; i < count; ++i)
      results[i] = round_one<Rounding::ties_away>(format, value_at(i));
  }
}

ULPGATE_ALSO_AVX2 void round_all(const Format& format, std::span<double> values) {
  round_each(format, values, [=](size_t i) { return values[i]; });
}

ULPGATE_ALSO_AVX2 void add_all(const Format& format, std::span<double> sums, const double* terms) {
  round_each(format, sums, [=](size_t i) { return sums[i] + terms[i]; });
}

}  // namespace

Format Format::of(DType float_type, Rounding rounding) {
  if (float_type == DType::f16) return {11, 0x1p-14, 0x1p16, rounding};
  if (float_type == DType::f8_e4m3) return {4, 0x1p-6, 480, rounding};
  if (float_type == DType::f8_e5m2) return {3, 0x1p-14, 0x1p16, rounding};
  if (float_type == DType::f4_e2m1) return {2, 1, 8, rounding};
  if (float_type == DType::f4_e3m0) return {1, 0.25, 32, rounding};
  if (float_type == DType::e8m0) return {1, 0x1p-127, 0x1p128, rounding};
  if (float_type == DType::bf16) return {.bits = 8, .rounding = rounding};
  return {.bits = float_type == DType::f64 ? f64_bits : 24, .rounding = rounding};
}

double Format::round(double value) const {
  round_each(*this, {&value, 1}, [=](size_t) { return value; });
  return value;
}

void Format::round(std::span<double> values) const { round_all(*this, values); }

void Format::add(std::span<double> sums, const double* terms) const { add_all(*this, sums, terms); }

double round_to_integer(double value, Rounding rounding) {
  if (rounding == Rounding::truncate) return std::trunc(value);
  return rounding == Rounding::ties_away ? std::round(value) : std::nearbyint(value);
}

}  // namespace ulpgate::model
