#include <gtest/gtest.h>

#include "harness/verdict/tally.hpp"
#include "reference/recipe.hpp"
#include "tests/numerics/evaluated.hpp"

namespace ulpgate::test {
namespace {

struct Element {
  double want;
  double bound;
  double got;
};

OutputResult judge(DType dtype, const std::vector<Element>& elements, bool every_bit = false) {
  const Tensor tensor{"dst", dtype, {std::ssize(elements)}};
  StripOf<double> memory;
  const View got{dtype, tensor.dims, {1}, reinterpret_cast<std::byte*>(memory.data())};
  EstimateStrip strip{};
  for (int64_t i = 0; i < got.count(); ++i) {
    got.set(i, elements[i].got);
    strip.value[i] = elements[i].want;
    strip.bound[i] = elements[i].bound;
  }
  Tally tally(tensor, got, StoreRule({}, dtype, every_bit));
  tally.open({0});
  tally.take(0, got.count(), strip.estimates());
  return tally.result();
}

bool passes(DType dtype, Element element, bool every_bit = false) {
  return judge(dtype, {element}, every_bit).wrong == 0;
}

TEST(Judge, AZeroBoundDemandsNearestEven) {
  EXPECT_TRUE(passes(DType::bf16, {257, 0, 256}));
  EXPECT_FALSE(passes(DType::bf16, {257, 0, 258}));
  EXPECT_FALSE(passes(DType::bf16, {259, 0, 258}));
  EXPECT_TRUE(passes(DType::bf16, {259, 1e-3, 258}));
  // Through f32, this becomes a tie.
  EXPECT_TRUE(passes(DType::bf16, {257 + 1e-9, 0, 256}));
  EXPECT_TRUE(passes(DType::bf16, {257 + 1e-9, 0, 258}));
}

TEST(Judge, OverflowOwesTheInfinityOfTheRightSign) {
  EXPECT_TRUE(passes(DType::f16, {7e4, 1, infinity}));
  EXPECT_FALSE(passes(DType::f16, {7e4, 1, -infinity}));
  EXPECT_FALSE(passes(DType::f16, {7e4, 1, 65504}));
  EXPECT_FALSE(passes(DType::f16, {52192, 1, infinity}));
  EXPECT_TRUE(passes(DType::f16, {65520, 1, infinity}));
  EXPECT_TRUE(passes(DType::f16, {65520, 1, 65504}));
}

TEST(Judge, NanIsNeitherDroppedNorInvented) {
  EXPECT_FALSE(passes(DType::f32, {not_a_number, 0, infinity}));
  EXPECT_FALSE(passes(DType::f32, {1, 1e30, not_a_number}));
  EXPECT_FALSE(passes(DType::f32, {infinity, 0, not_a_number}));
  EXPECT_TRUE(passes(DType::f32, {infinity, not_a_number, not_a_number}));
  EXPECT_FALSE(passes(DType::f32, {infinity, not_a_number, 1}));
  EXPECT_TRUE(passes(DType::f32, {1, infinity, not_a_number}));
}

TEST(Judge, OnlyF32AndBf16ArithmeticMayFlush) {
  EXPECT_TRUE(passes(DType::bf16, {0x1p-130, 0, 0}));
  EXPECT_FALSE(passes(DType::f16, {0x1p-20, 0, 0}));
  EXPECT_FALSE(passes(DType::bf16, {0x1p-130, 0, 0}, true));
  EXPECT_TRUE(passes(DType::f32, {-0.0, 0, 0}));
  EXPECT_FALSE(passes(DType::f32, {-0.0, 0, 0}, true));
}

TEST(Judge, IntegersRoundToEvenAndSaturate) {
  EXPECT_TRUE(passes(DType::s4, {-2.5, 0, -2}));
  EXPECT_FALSE(passes(DType::s4, {-2.5, 0, -3}));
  EXPECT_TRUE(passes(DType::u8, {-infinity, 0, 0}));
  EXPECT_TRUE(passes(DType::s8, {300, 1, 127}));
  EXPECT_FALSE(passes(DType::s8, {300, 1, 44}));
  EXPECT_FALSE(passes(DType::s8, {300, 1, 126}));
  EXPECT_TRUE(passes(DType::s8, {not_a_number, 0, -128}));
  // The largest f32 below 2^31.
  EXPECT_TRUE(passes(DType::s32, {3e9, 0, 2147483520}));
  EXPECT_FALSE(passes(DType::s32, {3e9, 0, 2147483600}));
  EXPECT_FALSE(passes(DType::s32, {3e9, 0, -2147483648}));
  EXPECT_FALSE(passes(DType::s32, {2147483647, 0, 2147483520}, true));
  EXPECT_FALSE(passes(DType::s32, {16777217, 0, 16777216}, true));
}

TEST(Judge, ASaturatedElementIsExactAndConstrainedUnlessItIsZero) {
  const OutputResult result =
      judge(DType::u8, {{300, 1, 255}, {-9, 1, 0}, {300, 400, 255}, {not_a_number, 0, 0}});
  EXPECT_EQ((Dims{result.wrong, result.inexact, result.constrained}), (Dims{0, 1, 1}));
}

TEST(Judge, Fp8OverflowsAsTheContractSays) {
  for (const auto overflow : {Fp8Overflow::any, Fp8Overflow::saturate, Fp8Overflow::nonfinite}) {
    const StoreRule e4m3({.fp8_overflow = overflow}, DType::f8_e4m3, false);
    const StoreRule e5m2({.fp8_overflow = overflow}, DType::f8_e5m2, false);
    EXPECT_EQ(e4m3.accepts(-465, 0, -448), overflow != Fp8Overflow::nonfinite);
    EXPECT_EQ(e4m3.accepts(-465, 0, not_a_number), overflow != Fp8Overflow::saturate);
    EXPECT_EQ(e5m2.accepts(61440, 0, 57344), overflow != Fp8Overflow::nonfinite);
    EXPECT_EQ(e5m2.accepts(61440, 0, infinity), overflow != Fp8Overflow::saturate);
    EXPECT_TRUE(e4m3.accepts(464, 0, 448) && e5m2.accepts(infinity, 0, infinity));
    EXPECT_FALSE(e4m3.accepts(464, 0, not_a_number) || e4m3.accepts(-465, 0, 448));
    EXPECT_FALSE(e4m3.accepts(not_a_number, 0, 448) || e5m2.accepts(61440, 0, not_a_number));
  }
  EXPECT_TRUE(passes(DType::f4_e2m1, {not_a_number, 0, -6}));
  EXPECT_FALSE(passes(DType::f4_e2m1, {100, 0, 4}));
}

TEST(Judge, Fp8RoundsThroughF16OnlyIfTheContractSaysSo) {
  const StoreRule twice({.fp8_through_f16 = true}, DType::f8_e4m3, false);
  EXPECT_FALSE(passes(DType::f8_e4m3, {17.005, 0, 16}));
  EXPECT_TRUE(twice.accepts(17.005, 0, 16) && twice.accepts(17.005, 0, 18));
  EXPECT_FALSE(twice.accepts(17.01, 0, 16));
}

TEST(Judge, AFaithfulStoreGivesANeighbourAndKeepsWhatIsExact) {
  const StoreRule rule({.store_is_faithful = true}, DType::bf16, false);
  EXPECT_TRUE(rule.accepts(256.1, 0, 258) && rule.accepts(255.9, 0, 255));
  EXPECT_FALSE(rule.accepts(256, 0, 255) || rule.accepts(256.1, 0, 255));
  EXPECT_TRUE(passes(DType::e8m0, {1.9, 0, 1}) && passes(DType::e8m0, {1.1, 0, 2}));
  EXPECT_FALSE(passes(DType::e8m0, {2, 0, 1}));
}

TEST(Judge, DrawsOnlyAFailingOutput) {
  EXPECT_TRUE(judge(DType::bf16, {{257, 9, 260}}).ulp_histogram.empty());
  const OutputResult result = judge(
      DType::bf16,
      {{257, 0, 256}, {256, 9, 258}, {257, 0, 260}, {256, 0, 264}, {1, 0, 1e9}, {1, 0, infinity}});
  std::vector<int64_t> bins(27);
  bins[0] = bins[1] = bins[2] = bins[3] = bins[25] = bins[26] = 1;
  EXPECT_EQ(result.ulp_histogram, bins);
  EXPECT_EQ(result.error_map.wrong_shares, (std::vector<double>{0, 0, 1, 1, 1, 1}));
}

TEST(Judge, MapsErrorsByLogicalPlaceInAnyWalk) {
  const Tensor tensor{"dst", DType::f32, {2, 20, 3}};
  std::vector<float> memory(120);
  const View got{DType::f32, tensor.dims, {60, 3, 1}, reinterpret_cast<std::byte*>(memory.data())};
  memory[2] = memory[118] = 1;
  Tally tally(tensor, got, StoreRule({}, DType::f32, false));
  tally.open({2, 0, 1});
  tally.take(0, 120, EstimateStrip{}.estimates());
  const ErrorMap map = tally.result().error_map;
  ASSERT_EQ((Dims{map.rows, map.columns}), (Dims{32, 3}));
  std::vector<double> shares(96);
  shares[2] = 0.5;  // The first cell has two of the 40 rows
  shares[94] = 1;
  EXPECT_EQ(map.wrong_shares, shares);
}

TEST(Judge, FiguresLeaveInfinitiesOut) {
  const OutputResult result = judge(
      DType::f32, {{1, 1, 1}, {2, 0.5, 3}, {infinity, 0, infinity}, {3, 4, 2}, {4, 1, -infinity}});
  EXPECT_EQ(result.wrong, 2);
  EXPECT_EQ(result.inexact, 3);
  EXPECT_EQ(result.constrained, 3);
  EXPECT_EQ(result.pcc, 0.5);
  EXPECT_EQ(result.best_pcc, 1);
  EXPECT_EQ(result.max_abs, 1);
  EXPECT_EQ(result.max_rel, 0.5);
  EXPECT_EQ(result.max_ulp, 0x1p22);
  EXPECT_EQ(result.worst.at(0).index, Dims{4});
  EXPECT_EQ(result.worst.at(1).index, Dims{1});
}

TEST(Judge, PccIsUndefinedWithoutSpreadAndSurvivesALargeMean) {
  EXPECT_FALSE(judge(DType::f32, {{1, 0, 1}}).pcc);
  EXPECT_FALSE(judge(DType::f32, {{0.1, 1, 1}, {0.1, 1, 2}, {0.1, 1, 3}}).pcc);
  EXPECT_EQ(judge(DType::f32, {{1e7, 9, 1e7 + 2}, {1e7 + 1, 9, 1e7 + 1}, {1e7 + 2, 9, 1e7}}).pcc,
            -1);
}

TEST(Judge, TheScreenAgreesWithTheExactRule) {
  const Random random{7};
  for (const DType dtype : {DType::f32, DType::f16, DType::bf16, DType::s8, DType::f8_e4m3,
                            DType::f8_e5m2, DType::e8m0}) {
    const StoreRule rule({}, dtype, false);
    std::vector<Element> elements;
    int64_t wrong = 0;
    for (uint32_t i = 0; i < 501; ++i) {
      // Quarters of a step meet ties, and powers of two the edges of binades.
      const double anchor =
          std::ldexp(i % 2 == 0 ? 1 : 1.375, static_cast<int>(random.below(44, i)) - 27);
      const double quarter = Grid(dtype).gap(anchor) / 4;
      const auto quarters = [&](int salt) {
        return static_cast<double>(random.fork(salt).below(9, i) - 4) * quarter;
      };
      const Element element{anchor + quarters(1), std::abs(quarters(2)) * (i % 3),
                            round_to(dtype, anchor + 2 * quarters(3))};
      elements.push_back(element);
      wrong += rule.accepts(element.want, element.bound, element.got) ? 0 : 1;
    }
    EXPECT_GT(wrong, 50);
    on_every_target(
        [&](const char* target) { EXPECT_EQ(judge(dtype, elements).wrong, wrong) << target; });
  }
}

}  // namespace
}  // namespace ulpgate::test
