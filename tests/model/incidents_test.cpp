#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "tests/model/outcomes.hpp"
#include "tests/support/temp_dir.hpp"

namespace ulpgate::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

Outcome run_incident(const std::string& options, const std::string& file) {
  return run_ulpgate(options + " --batch=" + source_path("inputs/regressions/" + file));
}

void expect_passes(const Outcome& outcome) { EXPECT_EQ(outcome.status, 0) << outcome; }

void expect_every_problem_fails(const Outcome& outcome) {
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_EQ(join(escapes(outcome), "\n"), "");
}

std::vector<Result> failures_of(const Outcome& outcome) {
  std::vector<Result> failures = outcome.results;
  std::erase_if(failures, [](const Result& result) { return result.status != Status::failed; });
  return failures;
}

TEST(MeanInBf16, FailsSeriallyAndInChunksEvenForOneOutput) {
  expect_passes(run_incident("--backend=model", "a_mean_in_bf16"));
  expect_every_problem_fails(
      run_incident("--backend=model:acc=bf16,model:acc=bf16:order=serial,model:acc=bf16:chunk=64,"
                   "model:acc=bf16:chunk=128,model:acc=bf16:chunk=256,model:acc=bf16:chunk=512",
                   "a_mean_in_bf16"));
  expect_every_problem_fails(
      run_incident("--backend=model:acc=bf16 --fill=uniform", "a_mean_in_bf16"));
}

TEST(MeanInBf16, PassesAPerfectKernelThatAPccGateRejects) {
  const Outcome outcome =
      run_ulpgate("--backend=model --reduce --alg=mean --dt=bf16 --fill=uniform 128x3200:128x1");
  ASSERT_EQ(outcome.status, 0) << outcome;
  const OutputResult& dst = outcome.results.at(0).outputs.at(0);
  EXPECT_NEAR(dst.pcc.value_or(0), 0.985, 0.01);
  EXPECT_NEAR(dst.best_pcc.value_or(0), dst.pcc.value_or(1), 0.001);
}

TEST(MeanInBf16, IsSweptByOneCommand) {
  const std::string mean = " --reduce --alg=mean --dt=bf16 --fill=uniform ";
  const std::string lengths = mean + "--sweep=K=10..390+10 1x32xK:1x32x1";
  EXPECT_EQ(run_ulpgate("--backend=model:acc=bf16" + lengths).count(Status::failed), 39);
  EXPECT_EQ(run_ulpgate("--backend=model" + lengths).count(Status::passed), 39);

  const std::string rows = mean + "--sweep=N=1..2048+89 1xNx3200:1xNx1";
  EXPECT_EQ(run_ulpgate("--backend=model:acc=bf16" + rows).count(Status::failed), 24);
  EXPECT_EQ(run_ulpgate("--backend=model" + rows).count(Status::passed), 24);
}

TEST(ReshapeIgnoresPadding, BlamesTheReshapeWholeOrOpByOp) {
  expect_passes(run_incident("--backend=model", "b_reshape_ignores_padding"));
  const Outcome outcome = run_incident(
      "--backend=model:fault=reshape-ignores-padding,"
      "model:fault=reshape-ignores-padding:whole=false",
      "b_reshape_ignores_padding");
  expect_every_problem_fails(outcome);
  for (const Result& result : failures_of(outcome)) {
    EXPECT_THAT(result.blamed, ElementsAre("reshape")) << result.repro;
  }
}

TEST(ReshapeIgnoresPadding, FailsOnlyTheTiledHalfOfASweep) {
  const Outcome outcome = run_ulpgate(
      "--backend=model:fault=reshape-ignores-padding --reshape-transpose --dt=bf16 "
      "--stag=abx,tiled --sweep=N=16..64+16 --shape=1xNx4x32 --perm=0x2x1x3 1x1xNx128");
  ASSERT_GE(outcome.results.size(), 8) << outcome;
  for (const Result& result : outcome.results) {
    const bool is_tiled = result.repro.contains("tiled");
    EXPECT_EQ(result.status, is_tiled ? Status::failed : Status::passed) << result.repro;
  }
}

TEST(EqualRows, PassOnOneDnnUnlessPositionInvarianceIsRequired) {
  if (!has_backend("onednn")) GTEST_SKIP() << "oneDNN is not installed";
  if (run_shell("grep -qw avx2 /proc/cpuinfo").status != 0) GTEST_SKIP() << "needs AVX2";
  const Outcome outcome = run_incident("", "c_equal_rows");
  ASSERT_EQ(outcome.count(Status::passed), 1) << outcome;
  const Result& result = outcome.results[0];
  EXPECT_FALSE(result.simulated);
  EXPECT_THAT(result.repro, AllOf(HasSubstr("isa=avx2"), HasSubstr("threads=1")));
  EXPECT_THAT(result.properties,
              Contains(AllOf(testing::Field(&PropertyResult::name, "position-invariant"),
                             testing::Field(&PropertyResult::holds, false))));
  expect_every_problem_fails(run_incident("--require=position-invariant", "c_equal_rows"));
}

// The small problems get every default fill. The full size takes seconds for each, so it gets the
// one that the incident calls for.
Outcome run_gated_mlp(const std::string& backend) {
  const std::string batch = " --batch=" + source_path("inputs/regressions/d_gated_mlp");
  return run_ulpgate("--backend=" + backend + " '--match=x448|_small'" + batch +
                     " --match=gated_mlp.json --fill=near-overflow" + batch);
}

TEST(GatedMlp, PassesOnTheCorrectModel) {
  const Outcome outcome = run_gated_mlp("model");
  expect_passes(outcome);
  ASSERT_GE(outcome.results.size(), 3);
  EXPECT_THAT(outcome.results.back().repro, HasSubstr("gated_mlp.json"));
}

TEST(GatedMlp, BlamesAnF16AccumulatorOnAMatmul) {
  const Outcome outcome = run_gated_mlp("model:acc=f16");
  expect_every_problem_fails(outcome);
  for (const Result& result : failures_of(outcome)) {
    EXPECT_THAT(result.blamed, ElementsAre(testing::AnyOf("matmul", "gate", "up", "down")));
  }
}

TEST(GatedMlp, BlamesACastOnTheFusedPair) {
  const Outcome outcome = run_gated_mlp("model:fault=cast-before-activation");
  expect_every_problem_fails(outcome);
  for (const Result& result : failures_of(outcome)) {
    EXPECT_THAT(result.blamed,
                testing::AnyOf(ElementsAre("gate", "act"), ElementsAre("matmul", "swish")));
  }
}

TEST(GatedMlp, NearOverflowShowsBothFaultsAndGivesAReproThatFails) {
  for (const std::string settings : {"acc=f16", "fault=cast-before-activation"}) {
    const TempDir folder;
    const std::string graph = "--backend=model:" + settings + " --graph ";
    const Outcome outcome = run_ulpgate(
        graph + "--dt=f16 --fill=near-overflow --case=" + source_path("cases/gated_mlp_small.json"),
        folder.path());
    ASSERT_EQ(outcome.count(Status::failed), 1) << outcome;
    const Result& result = outcome.results[0];
    EXPECT_FALSE(std::isnan(result.outputs.at(0).max_abs));
    ASSERT_NE(result.blamed_case, "") << outcome;
    expect_every_problem_fails(run_ulpgate(graph + "--case=" + result.blamed_case, folder.path()));
  }
}

TEST(VarianceOneUlp, PassesByDefaultAndIsReportedAsInexact) {
  const Outcome outcome = run_incident("--backend=model:div=reciprocal", "e_variance_one_ulp");
  expect_passes(outcome);
  const auto is_one_ulp_off = [](const OutputResult& output) {
    return output.name == "var" && output.inexact > 0 && output.max_ulp <= 1.5;
  };
  EXPECT_TRUE(std::ranges::any_of(outcome.results, [&](const Result& result) {
    return std::ranges::any_of(result.outputs, is_one_ulp_off);
  })) << outcome;
}

TEST(VarianceOneUlp, FailsAnExactVarianceThatTrueDivisionMeets) {
  expect_passes(run_incident("--backend=model --require=exact:var", "e_variance_one_ulp"));
  expect_every_problem_fails(
      run_incident("--backend=model:div=reciprocal --require=exact:var", "e_variance_one_ulp"));
}

}  // namespace
}  // namespace ulpgate::test
