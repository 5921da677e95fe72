#include "harness/verdict/rule.hpp"

#include <gmock/gmock.h>

#include <random>

#include "harness/verdict/slices.hpp"

namespace ulpgate::test {
namespace {

TEST(Rule, ASlicesAllowanceFallsFromAnElementsToThree) {
  EXPECT_EQ(noise_allowance(1), 12);
  EXPECT_EQ(noise_allowance(9), 6);
  EXPECT_NEAR(noise_allowance(1 << 30), 3, 1e-3);
}

TEST(Rule, EqualReplaysAllowTwiceTheirError) {
  ReplayedNorms norms;
  for (int i = 0; i < 4; ++i) norms.add(5);
  EXPECT_EQ(norms.expected(), 5);
  EXPECT_EQ(norms.allowed(), 10);
}

TEST(Rule, WhatOneReplayOfAllHasIsAllowed) {
  ReplayedNorms norms;
  norms.add(1);
  for (int i = 1; i < 24; ++i) norms.add(0);
  EXPECT_GT(norms.allowed(), 2);
}

TEST(Rule, OneErrorThatASliceSharesPassesAndTwentyTimesThatFails) {
  std::mt19937_64 engine(1);  // NOLINT(bugprone-random-generator-seed): tests repeat
  std::normal_distribution<double> normal;
  int false_alarms = 0;
  int escapes = 0;
  for (int slice = 0; slice < 20'000; ++slice) {
    ReplayedNorms norms;
    for (int i = 0; i < 24; ++i) norms.add(std::abs(normal(engine)));
    false_alarms += std::abs(normal(engine)) > norms.allowed() ? 1 : 0;
    escapes += 20 <= norms.allowed() ? 1 : 0;
  }
  EXPECT_EQ(false_alarms, 0);
  EXPECT_EQ(escapes, 0);
}

TEST(Rule, ARowStandsInForFewReplaysOnly) {
  EXPECT_EQ(expected_error(1, 10, 2), 10);
  EXPECT_EQ(expected_error(1, 1000, 2), 33);
  EXPECT_LT(expected_error(1, 1000, 24), 1.25);
  EXPECT_EQ(expected_error(4, 1, 2), 4);
}

TEST(Rule, DrawsUntilEnoughIsConstrainedWhileThatIsCheap) {
  const Progress one{.draws = 1, .constrained = 1, .outputs = 1, .elements = 100};
  EXPECT_TRUE(wants_another_draw(one));
  const auto with = [&](auto field, auto value) {
    Progress progress = one;
    progress.*field = value;
    return wants_another_draw(progress);
  };
  EXPECT_FALSE(with(&Progress::constrained, 16));
  EXPECT_FALSE(with(&Progress::elements, 1 << 20));
  EXPECT_FALSE(with(&Progress::draws, 32));
  EXPECT_FALSE(with(&Progress::is_random, false));
}

TEST(Rule, ACombGetsAllItsDraws) {
  Progress comb{.draws = 99,
                .constrained = 1000,
                .outputs = 1000,
                .elements = 1 << 24,
                .draws_wanted = 100,
                .must_draw_all = true};
  EXPECT_TRUE(wants_another_draw(comb));
  ++comb.draws;
  EXPECT_FALSE(wants_another_draw(comb));
}

TEST(Slices, AreTheWholeEachIndexAndEachRowInAnyOrderOfTheWalk) {
  const Dims dims{2, 3, 8};
  for (const Dims& order : {Dims{0, 1, 2}, Dims{2, 0, 1}}) {
    SliceSums slices(dims, order);
    std::vector<double> figures(48);
    // Element [1,2,5].
    figures[order[0] == 0 ? 45 : 35] = 7;
    slices.add(0, 20, figures.data());
    slices.add(20, 28, &figures[20]);
    const std::vector<double> sums = slices.take();
    std::vector<std::string> names;
    for (int64_t slice = 0; slice < slices.slices(); ++slice) {
      if (sums[slice] == 7)
        names.push_back(slices.name_of(slice) + std::to_string(slices.elements_of(slice)));
    }
    EXPECT_THAT(names, testing::ElementsAre("48", "[1,:,:]24", "[:,2,:]16", "[1,2,:]8"));
  }
}

}  // namespace
}  // namespace ulpgate::test
