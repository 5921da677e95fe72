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

TEST(Softmax, NamesALostTermThoughOtherRowsEndInNan) {
  const Outcome outcome = run_ulpgate(
      "--backend=model:fault=last-term-lost --softmax --fill=specials --seed=7 3x12 67x2052");
  ASSERT_EQ(outcome.results.size(), 2) << outcome;
  for (const Result& result : outcome.results) EXPECT_EQ(result.cause, "lost-term") << result.repro;
}

}  // namespace
}  // namespace ulpgate::test
