#include "backends/model/format.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/float_math.hpp"

namespace ulpgate::model {
namespace {

// Every finite value from 0 up, then the first power of two that is out of range.
std::vector<double> ladder_of(DType dtype) {
  std::vector<double> values;
  for (uint16_t bits = 0;; ++bits) {
    const double value = load_element(dtype, reinterpret_cast<const std::byte*>(&bits));
    if (std::isinf(value)) break;
    values.push_back(value);
  }
  values.push_back(dtype == DType::f16 ? 0x1p16 : 0x1p128);
  return values;
}

TEST(Format, RoundsEveryValueAndEveryTieInEachMode) {
  for (const DType dtype : {DType::f16, DType::bf16}) {
    const Format nearest = Format::of(dtype);
    const Format truncating = Format::of(dtype, Rounding::truncate);
    const Format away = Format::of(dtype, Rounding::ties_away);
    const std::vector<double> ladder = ladder_of(dtype);
    for (size_t i = 0; i + 1 < ladder.size(); ++i) {
      const double low = ladder[i];
      const double high = i + 2 == ladder.size() ? INFINITY : ladder[i + 1];
      const double tie = (low + ladder[i + 1]) / 2;
      std::vector<double> values{low, std::nextafter(tie, 0), tie, -std::nextafter(tie, INFINITY)};
      nearest.round(values);
      ASSERT_EQ(values, (std::vector{low, low, i % 2 == 0 ? low : high, -high}));
      ASSERT_EQ(truncating.round(-std::nextafter(ladder[i + 1], 0)), -low);
      ASSERT_EQ(truncating.round(low), low);
      ASSERT_EQ(away.round(tie), high);
      ASSERT_EQ(away.round(std::nextafter(tie, 0)), low);
    }
  }
}

TEST(Format, RoundsToTheNarrowFloatsAsCoreDoes) {
  for (const DType dtype : {DType::f8_e4m3, DType::f8_e5m2, DType::f4_e2m1}) {
    const DTypeInfo& type = info(dtype);
    // NOLINTNEXTLINE(bugprone-float-loop-counter): each step is exact
    for (double x = type.least / 8; x <= type.max; x += std::max(type.least / 8, binade(x) / 32))
      ASSERT_EQ(Format::of(dtype).round(x), round_to(dtype, x)) << type.name << " " << x;
    EXPECT_EQ(Format::of(dtype).round(type.max * 1.2), INFINITY) << type.name;
  }
}

TEST(Format, KeepsNanInfinityAndTheSignOfZero) {
  for (const Rounding rounding : {Rounding::nearest, Rounding::truncate, Rounding::ties_away}) {
    const Format format = Format::of(DType::f16, rounding);
    EXPECT_TRUE(std::isnan(format.round(NAN)));
    EXPECT_EQ(format.round(-INFINITY), -INFINITY);
    EXPECT_EQ(format.round(1e300), INFINITY);
    EXPECT_TRUE(std::signbit(format.round(-1e-30)));
  }
}

TEST(Format, AddsInAnyWidth) {
  const std::vector<double> ones{1, 1};
  std::vector<double> sums{0x1p21 - 2, 0x1p21};
  Format::with_bits(21).add(sums, ones.data());
  EXPECT_EQ(sums, (std::vector{0x1p21 - 1, 0x1p21}));
}

}  // namespace
}  // namespace ulpgate::model
