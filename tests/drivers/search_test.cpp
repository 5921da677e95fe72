#include <gmock/gmock.h>

#include <set>

#include "cli/search/findings.hpp"
#include "cli/search/random_problems.hpp"
#include "cli/search/simpler.hpp"
#include "cli/subcommand.hpp"
#include "drivers/common/dice.hpp"
#include "drivers/grammar/problems.hpp"
#include "tests/drivers/expand.hpp"

namespace ulpgate::test {
namespace {

using testing::Contains;

Words drawn(const std::string& arguments, size_t index) {
  return random_problem(parse_sources(split_words(arguments)), Random{1}, index, Fills::standard);
}

int64_t size_of(const Graph& graph) {
  int64_t size = 0;
  for (const Tensor& tensor : graph.tensors) size += tensor.count() + std::ssize(tensor.dims);
  return size;
}

Words simpler(const std::string& repro) {
  Words lines;
  for (const Words& words : simpler_cases(split_words(repro))) lines.push_back(quote_words(words));
  return lines;
}

TEST(RandomProblems, AreValidAndMostlyRunnable) {
  constexpr size_t count = 3000;
  size_t skipped = 0;
  std::set<Words> distinct;
  for (size_t index = 0; index < count; ++index) {
    for_each_case(drawn("--fill=uniform", index), [&](const PlannedCase& planned) {
      skipped += planned.test == nullptr ? 1 : 0;
      distinct.insert(planned.words);
    });
  }
  EXPECT_LT(skipped, count / 10);
  EXPECT_EQ(distinct.size(), count);
}

TEST(RandomProblems, ReachTheEdgesOfVectorsWithinTheirBudget) {
  Dice dice(Random{1});
  std::set<int64_t> extents;
  for (int draw = 0; draw < 3000; ++draw) {
    const Dims dims = dice.shape(3, 1);
    ASSERT_LE(element_count(dims), Dice::usual_elements);
    ASSERT_LE(dims[1], Dice::longest_sum);
    extents.insert(dims.begin(), dims.end());
  }
  EXPECT_THAT(extents, testing::IsSupersetOf({1, 15, 16, 17, 63, 64, 65, 131, 257, 1023, 1025}));
  EXPECT_GT(*extents.rbegin(), Dice::longest_sum / 2);
}

TEST(RandomProblems, KeepFixedOptions) {
  for (size_t index = 0; index < 50; ++index) {
    for_each_case(drawn("--reduce --alg=mean --dt=bf16 --backend=model", index),
                  [](const PlannedCase& planned) {
                    EXPECT_THAT(planned.words, testing::IsSupersetOf({"--reduce", "--backend=model",
                                                                      "--dt=bf16", "--alg=mean"}));
                  });
  }
}

// Otherwise shrinking could wander, or stop early at steps that are all invalid.
TEST(Smaller, ShapesAreValidAndSmaller) {
  for (size_t index = 0; index < 270; ++index) {
    BatchTexts texts;
    const auto check = [](const Problem& problem, const ProblemText& text) {
      const Driver& driver = *problem.driver;
      const int64_t size = size_of(driver.build(problem));
      for (const Problem& smaller : driver.smaller(problem)) {
        try {
          EXPECT_LT(size_of(driver.build(smaller)), size) << quote_words(text.words);
        } catch (const Unsupported&) {
          continue;  // A blocked tag may need the axis that was dropped.
        }
      }
    };
    Words words = drawn("", index);
    take_option(words, "attr-post-ops");
    take_option(words, "inplace");
    take_option(words, "dt");
    read_arguments(words, texts,
                   [&](const Selection& selection) { for_each_problem(selection, check); });
  }
}

TEST(Simpler, ShortensOptionsAndKeepsTheSetting) {
  const std::string start = "--lnorm --backend=model --contract=acc=bf16 ";
  const Words cases = simpler(start + "--flags=CH --attr-post-ops=relu+tanh --fill=tiny 1x1");
  EXPECT_THAT(cases, Contains(start + "--flags=H --attr-post-ops=relu+tanh --fill=tiny 1x1"));
  EXPECT_THAT(cases, Contains(start + "--flags=CH --attr-post-ops=tanh --fill=tiny 1x1"));
  for (const std::string_view kept : {"--backend=model", "--contract=acc=bf16", "--fill=tiny"}) {
    EXPECT_THAT(cases, testing::Each(testing::HasSubstr(std::string(kept))));
  }
}

TEST(Simpler, DropsAnAxisFromTheOptionsToo) {
  EXPECT_THAT(simpler("--matmul --stag=acb --bia-dt=f32 --bia_mask=4 1x2x3:1x3x4"),
              Contains("--matmul --stag=ba --bia-dt=f32 2x3:3x4"));
  EXPECT_THAT(simpler("--reorder --strides=40x40x1: 2x1x3"),
              Contains("--reorder --strides=40x1: 2x3"));
  EXPECT_THAT(simpler("--softmax --axis=-1 1x2x3"), Contains("--softmax 2x3"));
  EXPECT_THAT(simpler("--reshape-transpose --shape=1x2x3 --perm=2x0x1 6"),
              Contains("--reshape-transpose --shape=2x3 --perm=1x0 6"));
  EXPECT_THAT(simpler("--bnorm mb2ic3ih1iw5eps1e-5"), Contains("--bnorm mb2ic3iw5eps1e-5"));
}

TEST(Finding, CoversOnlyItsOwnKindOfFailure) {
  const Finding finding{{Status::failed, "--reduce --stag=ba --fill=a 2x2:1x2", "poison"}};
  const auto covers = [&](const std::string& options, const std::string& cause = "poison") {
    return finding.covers({Status::failed, "--reduce " + options + " 3x4x5:1x4x5", cause});
  };
  EXPECT_TRUE(covers("--stag=cab --attr-post-ops=relu --fill=b --seed=9"));
  EXPECT_FALSE(covers("--stag=cab", "crash"));
  EXPECT_FALSE(covers("--fill=a"));
  EXPECT_FALSE(covers("--stag=cab --alg=max"));
  EXPECT_FALSE(covers("--stag=cab --dt=bf16"));
}

TEST(Finding, TellsBinaryPostOpsApartByTypeAlone) {
  const Finding finding{{Status::failed, "--eltwise --attr-post-ops=add:f16:0 1"}};
  EXPECT_TRUE(finding.covers({Status::failed, "--eltwise --attr-post-ops=relu+mul:f16:3 2x2"}));
  EXPECT_FALSE(finding.covers({Status::failed, "--eltwise --attr-post-ops=add:bf16:0 1"}));
}

}  // namespace
}  // namespace ulpgate::test
