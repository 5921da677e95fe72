#include "tests/causes/named.hpp"
#include "tests/support/temp_dir.hpp"

namespace ulpgate::test {
namespace {

using testing::HasSubstr;

// Every failure must have that cause, in those words.
void expect_cause(const std::string& arguments, const std::string& code, const std::string& words) {
  const Outcome outcome = run_ulpgate(arguments);
  EXPECT_EQ(outcome.status, 1) << outcome;
  for (const Result& result : outcome.results) {
    if (result.status != Status::failed) continue;
    EXPECT_EQ(result.cause, code) << result.repro;
    EXPECT_THAT(result.detail, HasSubstr(words)) << result.repro;
  }
}

std::string incident(const std::string& file) {
  return " --batch=" + source_path("inputs/regressions/" + file);
}

TEST(CauseOf, AMeanInBf16) {
  expect_cause("--backend=model:acc=bf16,model:acc=bf16:chunk=64" + incident("a_mean_in_bf16"),
               "narrow-accumulator", "the accumulator holds about 8 bits; the contract says 24");
}

TEST(CauseOf, ALargeCaseIsThatOfItsCorner) {
  expect_cause("--backend=model:fault=eps-outside-root --lnorm --fill=tiny 3000x300",
               "misplaced-eps", "outside the root");
}

TEST(CauseOf, ALargeCaseIsItsOwnWhereItsCornerIsRight) {
  expect_cause("--backend=model:fault=offsets-wrap --eltwise --alg=abs --fill=normal 2000x300",
               "offset-wraps", "2^16");
}

TEST(CauseOf, ALargeCaseIsNotGivenTheRegionOfItsCorner) {
  const Outcome outcome =
      run_ulpgate("--backend=model:fault=offsets-wrap --reduce --fill=normal 600x2048:600x1");
  EXPECT_EQ(outcome.results.at(0).cause, "offset-wraps");
  EXPECT_THAT(outcome.results.at(0).detail, testing::Not(HasSubstr("only dst")));
}

TEST(CauseOf, ALargeCaseIsFoundStaleThoughItsCornerClearsTheState) {
  expect_cause("--backend=model:fault=stale-weights --matmul --fill=normal,uniform 1000x32:32x1200",
               "input-ignored", "kept from an earlier call");
}

TEST(CauseOf, ASlightErrorIsNotGuessedFromTheValueThatItEndsIn) {
  for (const auto& [arguments, guess] :
       {std::pair{"acc=21 --lnorm --dir=BWD_D --dt=f16 --fill=absorbed 3x2052",
                  "subnormals-flushed"},
        {"acc=21:order=reversed --matmul --dt=bf16:s8:bf16 --attr-scales=src:common:1.9+wei:per_oc "
         "--fill=absorbed 1x1030:1030x20",
         "input-ignored"},
        {"fault=one-term-lost --reduce --sdt=s8 --ddt=u8 --alg=mean --fill=beside-tie --seed=2 "
         "13x131:13x1",
         "narrow-intermediate"},
        {"fault=one-term-lost --reduce --sdt=s8 --ddt=u8 --alg=mean --fill=one-signed --seed=3 "
         "13x131:13x1",
         "saturates"}}) {
    const Outcome outcome = run_ulpgate(std::string("--backend=model:") + arguments);
    ASSERT_EQ(outcome.status, 1) << outcome;
    EXPECT_NE(outcome.results.at(0).cause, guess) << outcome;
  }
}

TEST(CauseOf, AReshapeThatIgnoresPadding) {
  const std::string options = "--backend=model:fault=reshape-ignores-padding --fill=index --match=";
  const std::string file = incident("b_reshape_ignores_padding");
  expect_cause(options + "stag=tiled" + file, "layout-ignored", "] holds src[0,0,");
  expect_cause(options + "stag=padded" + file, "misplaced", "] holds src[0,0,");
}

TEST(CauseOf, AMisplacedElementNamesItsSourceThoughValuesRepeat) {
  expect_cause(
      "--backend=model:fault=inverse-permutation --reshape-transpose --dt=s8,bf16,f32 "
      "--fill=index --perm=1x2x0 2x2x2",
      "misplaced", "dst[0,0,1] holds reshape_dst[0,1,0]");
  expect_cause(
      "--backend=model:fault=inverse-permutation --reshape-transpose --dt=s8 "
      "--perm=1x2x0 33x33x33",
      "misplaced", "] holds reshape_dst[");
}

TEST(CauseOf, SaturatingPairsInOneDnn) {
  if (!has_backend("onednn")) GTEST_SKIP() << "oneDNN is not installed";
  if (run_shell("grep -qw avx2 /proc/cpuinfo").status != 0) GTEST_SKIP() << "needs AVX2";
  expect_cause(
      "--backend=onednn:isa=avx2 --matmul --dt=u8:s8:s32 13x131:131x37 "
      "--dt=u8:s8:f32 --attr-scales=src:common:0.25+wei:per_oc 13x131:131x37 "
      "--dt=u8:s8:s8 --attr-scales=wei:per_oc+dst:common:2 "
      "--attr-post-ops=sum:0.5+relu 19x67:67x35",
      "pairs-saturate", "pairs of products saturate in 16 bits");
}

TEST(CauseOf, UnequalRowsInOneDnn) {
  if (!has_backend("onednn")) GTEST_SKIP() << "oneDNN is not installed";
  if (run_shell("grep -qw avx2 /proc/cpuinfo").status != 0) GTEST_SKIP() << "needs AVX2";
  expect_cause("--require=position-invariant" + incident("c_equal_rows"), "summation-order",
               "they add in another order");
}

TEST(CauseOf, AGatedMlpThatFailsInF16) {
  const std::string small = " '--match=x448|_small'" + incident("d_gated_mlp");
  expect_cause("--backend=model:acc=f16" + small, "narrow-accumulator",
               "about 11 bits and overflows as f16 does");
  expect_cause("--backend=model:fault=cast-before-activation" + small, "narrow-intermediate",
               "the intermediate is cast to f16 before the activation");
}

TEST(CauseOf, AVarianceOneUlpOff) {
  const std::string backend = "--backend=model:div=reciprocal";
  expect_cause(backend + " --require=exact:var" + incident("e_variance_one_ulp"),
               "reciprocal-division", "division by reciprocal");

  const Outcome passing = run_ulpgate(backend + " --lnorm --fill=exact-moments 30x300");
  ASSERT_EQ(passing.status, 0) << passing;
  EXPECT_THAT(passing.results.at(0).properties,
              testing::Contains(testing::Field(&PropertyResult::cause, "reciprocal-division")));
}

TEST(CauseOf, ALostTermSaysWhichAndWhere) {
  const std::string problem = " --matmul --fill=uniform 13x131:131x37";
  expect_cause("--backend=model:fault=last-term-lost" + problem, "lost-term",
               "the last term is missing");
  expect_cause("--backend=model:fault=one-term-lost" + problem, "lost-term", "term 65 of 131");
  expect_cause("--backend=model:fault=one-term-lost" + problem, "lost-term", "only dst[6,18]");
}

std::string fused(const std::string& fault, const std::string& fill, const std::string& graph) {
  return "--backend=model:fault=" + fault + " --graph --fill=" + fill +
         " --case=" + source_path("cases/zoo/" + graph + ".json");
}

TEST(CauseOf, AFusedNormSaysWhichEpsItAdds) {
  const auto norm = [](const std::string& fault) {
    return fused(fault, "steered:fill=near-eps", "residual_rms_norm");
  };
  expect_cause(norm("add-norm-other-eps"), "misplaced-eps", "eps is about 1e-05, not 1e-06");
  expect_cause(norm("add-norm-eps-ignored"), "misplaced-eps", "eps is not added");
  expect_cause(norm("add-norm-eps-outside-root"), "misplaced-eps", "outside the root");
}

TEST(CauseOf, AFusedLossTellsTwoOverflowsApart) {
  expect_cause(fused("loss-without-max", "outliers", "loss"), "overflow", "max is not subtracted");
  expect_cause(fused("loss-from-probability", "outliers", "loss"), "overflow", "the log is taken");
}

TEST(CauseOf, AFusedProductSaysWhichOperandIsCut) {
  expect_cause(fused("mlp-down-from-tf32", "balanced", "mlp"), "narrow-operands",
               "as in TF32: in further runs, w_down keeps 11 bits;");
}

TEST(CauseOf, ALostSubnormalTermIsNoFlush) {
  expect_cause(
      "--backend=model:fault=last-term-lost --reduce --dt=f16 --alg=mean --fill=single 3x4100:3x1",
      "lost-term", "the last term is missing");
}

TEST(CauseOf, AMeanThatIsAlwaysZeroIsNotGuessed) {
  if (!has_backend("eigen")) GTEST_SKIP() << "Eigen is not installed";
  const Outcome outcome = run_ulpgate("--backend=eigen --reduce --alg=mean --dt=f16 1x65536:1x1");
  for (const Result& result : outcome.results) {
    if (result.status != Status::failed) continue;
    EXPECT_TRUE(is_symptom(result.cause) || result.cause == "narrow-accumulator") << result.detail;
  }
}

TEST(CauseOf, AVarianceThatOverflowsIsNoIgnoredInput) {
  const Outcome outcome = run_ulpgate(
      "--backend=model:acc=f16 --lnorm --dir=FWD_I --dt=f16 --flags=CH "
      "--fill=uniform:min=-1000:max=1000 4x16");
  ASSERT_EQ(outcome.status, 1) << outcome;
  EXPECT_NE(outcome.results.at(0).cause, "input-ignored") << outcome;
}

TEST(Softmax, NamesALostTermThoughOtherRowsEndInNan) {
  const Outcome outcome = run_ulpgate(
      "--backend=model:fault=last-term-lost --softmax --fill=specials --seed=7 3x12 67x2052");
  ASSERT_EQ(outcome.results.size(), 2) << outcome;
  for (const Result& result : outcome.results) EXPECT_EQ(result.cause, "lost-term") << result.repro;
}

}  // namespace
}  // namespace ulpgate::test
