#include <gmock/gmock.h>

#include <cmath>

#include "reference/math/log.hpp"
#include "reference/math/normal_cdf.hpp"
#include "reference/recipe.hpp"
#include "tests/numerics/exact.hpp"

// The reference's own elementary functions, against MPFR.
namespace ulpgate::test {
namespace {

void expect_within(double ulps, double got, const Exact& exact, double x) {
  const double want = exact.rounded();
  EXPECT_NEAR(got, want, ulps * 0x1p-52 * std::abs(want)) << "at " << x;
}

// From 0 to 1, with f32's precision.
double unit(uint32_t counter) { return (Random{7}.bits(counter) >> 8) * 0x1p-24; }

TEST(Math, LogIsRightInEveryBinadeAndNearOne) {
  for (int exponent = -1074; exponent < 1024; ++exponent) {
    const double x = std::ldexp(1 + unit(exponent), exponent);
    expect_within(2, portable_log(x), Exact(x).map(mpfr_log), x);
  }
  for (uint32_t i = 0; i < 2000; ++i) {
    const double small = std::ldexp(unit(i), -static_cast<int>(i % 70));
    expect_within(2, portable_log(1 - small), Exact(1 - small).map(mpfr_log), 1 - small);
    expect_within(3, portable_log1p(small), Exact(small).map(mpfr_log1p), small);
  }
  EXPECT_EQ(portable_log(-0.0), -infinity);
  EXPECT_EQ(portable_log(infinity), infinity);
  EXPECT_THAT(portable_log(-1), testing::IsNan());
  EXPECT_THAT(portable_log(not_a_number), testing::IsNan());
}

TEST(Math, ExpAndTheNormalCdfAreRightFarIntoTheirTails) {
  const Exact root = Exact(2).map(mpfr_sqrt);
  for (uint32_t i = 0; i < 1000; ++i) {
    const auto x = static_cast<float>(std::ldexp(74 * unit(i) - 37, -static_cast<int>(i % 8)));
    expect_within(8, normal_cdf(x), (Exact(-x) / root).map(mpfr_erfc) / 2, x);
    expect_within(2, portable_exp(18.0 * x), Exact(18.0 * x).map(mpfr_exp), 18.0 * x);
  }
  EXPECT_EQ(normal_cdf(-infinity), 0);
  EXPECT_EQ(normal_cdf(-3e38), 0);
  EXPECT_EQ(normal_cdf(infinity), 1);
  EXPECT_THAT(normal_cdf(not_a_number), testing::IsNan());
}

}  // namespace
}  // namespace ulpgate::test
