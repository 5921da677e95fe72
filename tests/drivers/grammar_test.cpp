#include <gmock/gmock.h>

#include <filesystem>

#include "tests/drivers/expand.hpp"
#include "tests/support/temp_dir.hpp"

namespace ulpgate::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

TEST(Words, FollowCommentsQuotesAndContinuations) {
  EXPECT_THAT(split_words("a#b # c 'd\n1x2_n\"x y\"'#'"), ElementsAre("a#b", "1x2_nx y#"));
  EXPECT_THAT(split_words("--a=1,\\\n  2, \\ # why\n  3 \\\n ,4 b"),
              ElementsAre("--a=1,2,3,4", "b"));
  EXPECT_THAT(split_words("--a=1 \\\n --b=2 \\\n 3x4"), ElementsAre("--a=1", "--b=2", "3x4"));
  EXPECT_THROW(split_words("a\"b\nc\""), InputError);
  EXPECT_THROW(split_words("--a=1,\\\n"), InputError);
}

TEST(Words, ComeBackFromTheirQuotedForm) {
  const std::vector<std::string> words{"--a=1", "it's", "\"", "#", "x\\", "a  b", "$é*", "", "\\"};
  EXPECT_EQ(split_words(quote_words(words)), words);
  EXPECT_EQ(quote_words(std::vector<std::string>{"--a=1:2,3+4", "a b"}), "--a=1:2,3+4 'a b'");
}

TEST(Grammar, OptionsStickUntilResetAndListsMultiply) {
  EXPECT_THAT(repros("--lnorm --dt=f32,bf16 --flags=,C 2x3 --dt= 4x5 --reset 6x7"),
              ElementsAre("--lnorm 2x3", "--lnorm --flags=C 2x3", "--lnorm --dt=bf16 2x3",
                          "--lnorm --dt=bf16 --flags=C 2x3", "--lnorm 4x5", "--lnorm --flags=C 4x5",
                          "--lnorm 6x7"));
}

TEST(Grammar, ADriversNameResetsOnlyItsOwnOptions) {
  EXPECT_THAT(repros("--lnorm --dt=bf16 --seed=2 2x3 --lnorm 4x5"),
              ElementsAre("--lnorm --dt=bf16 --seed=2 2x3", "--lnorm --seed=2 4x5"));
}

TEST(Grammar, ResetKeepsTheBackendAndWhatPrecedesTheFirstDriver) {
  EXPECT_THAT(repros("--seed=2 --reorder --backend=model --require=exact --reset 2x3"),
              ElementsAre("--reorder --backend=model --seed=2 2x3"));
}

TEST(Grammar, DtIsAShorthandThatLaterOptionsRefine) {
  EXPECT_THAT(repros("--reorder --dt=bf16 --ddt=f32,bf16 2x3 --dt=f16 4x5"),
              ElementsAre("--reorder --dt=bf16 --ddt=f32 2x3", "--reorder --dt=bf16 2x3",
                          "--reorder --dt=f16 4x5"));
}

TEST(Grammar, ABiasMaskMultipliesOnlyWithABias) {
  EXPECT_THAT(repros("--matmul --bia_dt=undef,f32 --bia_mask=1,2 2x3:3x4"),
              ElementsAre("--matmul 2x3:3x4", "--matmul --bia-dt=f32 --bia_mask=1 2x3:3x4",
                          "--matmul --bia-dt=f32 2x3:3x4"));
}

TEST(Grammar, AFileHasOneNameHoweverItsBatchWasSpelled) {
  const TempDir folder;
  const std::filesystem::path batch = folder.write("list", "--graph --case=my.json");
  folder.write("my.json", R"({"ulpgate_graph": 1, "inputs": {"x": {"shape": [2]}},
                              "ops": [{"name": "y", "op": "reorder", "inputs": {"src": "x"}}]})");
  const std::string name = batch.parent_path().filename();
  const std::filesystem::path before = std::filesystem::current_path();
  std::filesystem::current_path(batch.parent_path().parent_path());
  for (const std::string& spelling : {batch.string(), name + "/list", "./" + name + "//list"}) {
    EXPECT_THAT(repros("--batch=" + spelling), ElementsAre("--graph --case=" + name + "/my.json"));
  }
  std::filesystem::current_path(before);
}

TEST(Grammar, KernelFiltersHaveBenchdnnsScope) {
  const TempDir folder;
  const std::string resets = folder.write("resets", "--reset 2 --impl=jit");
  EXPECT_THAT(repros("--reorder --skip-impl=ref,gemm 1 --batch=" + resets +
                     " 3 --global-skip-impl=simple --reset --impl=jit 4"),
              ElementsAre("--reorder --skip-impl=ref,gemm 1", "--reorder 2",
                          "--reorder --impl=jit 3", "--reorder --skip-impl=simple 4"));
  EXPECT_THAT(case_of("--reorder --skip-impl=ref,gemm 1").skipped_kernels,
              ElementsAre("ref", "gemm"));
  EXPECT_THAT(case_of("--reorder --skip-impl=ref --impl=jit 1").wanted_kernels, ElementsAre("jit"));
}

TEST(Grammar, ReprosLeaveOutDefaultsAndIgnoredOptions) {
  EXPECT_THAT(repros("-v5 --Reduction --ALG=SUM --sdt=f32 --fast-ref=false --engine=cpu --seed=1 "
                     "--backend=OneDNN 2x3:2x1n\"a:0\""),
              ElementsAre("--reduce 2x3:2x1_na:0"));
}

TEST(Grammar, BackendsVaryFastest) {
  EXPECT_THAT(
      repros("--reorder --backend=a,b:k=1 --seed=1..2 2x3"),
      ElementsAre("--reorder --backend=a 2x3", "--reorder --backend=b:k=1 2x3",
                  "--reorder --backend=a --seed=2 2x3", "--reorder --backend=b:k=1 --seed=2 2x3"));
}

TEST(Grammar, MatchSeesOptionsAndNames) {
  EXPECT_THAT(repros("--reorder --dt=f32,f16 --match=f16.*keep$ 1x2_nkeep 3x4_nkeeper"),
              ElementsAre("--reorder --dt=f16 1x2_nkeep"));
}

TEST(Grammar, EachDefaultFillIsACaseThatItsWordsRebuild) {
  std::vector<Spec> fills;
  expand("--matmul --require=deterministic 20x64:64x18", [&](const PlannedCase& planned) {
    const Case rebuilt = case_from_words(planned.words);
    EXPECT_TRUE(planned.test->may_constrain_nothing);
    EXPECT_EQ(rebuilt.graph, planned.test->graph);
    EXPECT_EQ(rebuilt.required, planned.test->required);
    fills.push_back(rebuilt.fill);
  });
  const auto expected =
      default_fills(case_of("--matmul 20x64:64x18").graph, {Requirement::parse("deterministic")});
  EXPECT_TRUE(std::ranges::equal(fills, expected, {}, {}, &DefaultFill::fill));
}

TEST(Grammar, ErrorsSayWhatWasExpected) {
  EXPECT_THAT(refusal("2x3"), HasSubstr("needs a driver before it"));
  EXPECT_THAT(refusal("--dt=f16 --reorder 2x3"), HasSubstr("come after its name"));
  EXPECT_THAT(refusal("--reorder --dt f16 2x3"), HasSubstr("--dt=VALUE"));
  EXPECT_THAT(refusal("--reorder --tag=ab 2x3"),
              HasSubstr("--tag: unknown option; --reorder has --dt, --sdt"));
  EXPECT_THAT(refusal("--reorder --dt=f33 2x3"), StartsWith("--dt: unknown data type 'f33'"));
  EXPECT_THAT(refusal("--reorder --match=( 2x3"), HasSubstr("not a regular expression"));
  for (const std::string pattern : {"a++++++++++++", "(a{40}){1,40}"})
    EXPECT_THAT(refusal("--reorder --match=" + pattern + " 2x3"), HasSubstr("repeats multiply"));
  EXPECT_THAT(refusal("--reorder --contract=acc=wide 2x3"), HasSubstr("contract field 'acc'"));
  EXPECT_THAT(refusal("--reorder --load=wei=smoke 2x3"),
              HasSubstr("one of the inputs src, got 'wei'"));
  EXPECT_THAT(refusal("--graph 2x3"), HasSubstr("expected --case=FILE"));
}

TEST(Sweep, RangesIncludeTheirEnd) {
  EXPECT_THAT(parse_numbers("7,1..3,10..35+10,4..32*2"),
              ElementsAre(7, 1, 2, 3, 10, 20, 30, 4, 8, 16, 32));
  EXPECT_THAT(parse_numbers("9223372036854775806..9223372036854775807+5"),
              ElementsAre(INT64_MAX - 1));
  for (const char* bad : {"", "3..1", "1..5+0", "0..5*2", "1..5*1", "1..", "-1", "1..2000000"}) {
    EXPECT_THROW(parse_numbers(bad), InputError) << bad;
  }
}

TEST(Sweep, VariablesFillShapesButNotNamesOrFlags) {
  EXPECT_THAT(repros("--bnorm --flags=C --sweep=C=3,4:CC=9 --sweep=UNUSED=1..3 icCiwCC_nC"),
              ElementsAre("--bnorm --flags=C ic3iw9_nC", "--bnorm --flags=C ic4iw9_nC"));
  EXPECT_THAT(
      repros("--reshape-transpose --sweep=M=1,2 --sweep=N=3,5 --shape=NxM MxN"),
      ElementsAre("--reshape-transpose --shape=3x1 1x3", "--reshape-transpose --shape=5x1 1x5",
                  "--reshape-transpose --shape=3x2 2x3", "--reshape-transpose --shape=5x2 2x5"));
  EXPECT_THAT(refusal("--reorder --sweep=K=1..3 2x3"), HasSubstr("uses no variable of the sweep"));
  EXPECT_THAT(refusal("--reorder --sweep=k=1..3 2xk"), HasSubstr("a name in capitals"));
}

TEST(Batch, FindsFilesBesideTheIncluderAndKeepsDriverOptions) {
  const TempDir folder;
  folder.write("sets/types", "--dt=bf16");
  folder.write("sets/all", "--batch=types --batch=smoke");
  folder.write("smoke", "2x3");
  EXPECT_THAT(repros("--batch=" + folder.write("top", "--reorder --batch=sets/all 4x5")),
              ElementsAre("--reorder --dt=bf16 2x3", "--reorder --dt=bf16 4x5"));
}

TEST(Batch, ResetKeepsTheCallersChoicesAndItsOwnEndWithIt) {
  const TempDir folder;
  const std::string file = folder.write("f", "--backend=b 1x1 --reset 2x2 --seed=9");
  EXPECT_THAT(
      repros("--reorder --backend=a --seed=3 --batch=" + file + " 3x3"),
      ElementsAre("--reorder --backend=b --seed=3 1x1", "--reorder --backend=a --seed=3 2x2",
                  "--reorder --backend=a --seed=3 3x3"));
}

TEST(Grammar, TheWordsAloneAreThoseOfTheWholeCases) {
  const auto words_in = [](Detail detail) {
    std::vector<Words> cases;
    BatchTexts texts;
    read_arguments(
        split_words("--backend=model,eigen --matmul --dt=f32,f64 --require=exact 2x3:3x4 "
                    "--fill=uniform,normal --seed=1,2 --sweep=K=1,2:KK=3 KKxK:Kx4"),
        texts, [&](const Selection& selection) {
          for_each_case(
              selection, [&](PlannedCase& planned) { cases.push_back(planned.words); }, detail);
        });
    return cases;
  };
  EXPECT_EQ(words_in(Detail::words), words_in(Detail::whole));
  EXPECT_EQ(words_in(Detail::words).back().back(), "3x2:2x4");
}

TEST(Batch, ReadsWhatWindowsSaves) {
  const TempDir folder;
  const std::string file = folder.write(
      "résumé", "\xEF\xBB\xBF# note\r\n--reorder\t--dt=f16,\\\r\n\tbf16\r\n\r\n2X3_n\"é\"\r\n");
  EXPECT_THAT(repros("--batch=" + file),
              ElementsAre("--reorder --dt=f16 '2X3_né'", "--reorder --dt=bf16 '2X3_né'"));
  EXPECT_THAT(refusal("--batch=" + folder.write("wide", std::string("\xFF\xFE-\0-\0", 6))),
              HasSubstr("wide:1: expected UTF-8, got UTF-16"));
  EXPECT_THAT(refusal("--batch=" + folder.write("unmarked", std::string("-\0-\0", 4))),
              HasSubstr("unmarked:1: expected plain UTF-8 text"));
}

TEST(Batch, ErrorsNameFileAndLine) {
  const TempDir folder;
  const std::string inner = folder.write("inner", "# one\r\n--dt=f32,\\\r\nf16\r\n--dt=f99\r\n2x3");
  const std::string outer = folder.write("outer", "--reorder\n--batch=inner\n");
  EXPECT_THAT(refusal("--batch=" + outer), StartsWith(inner + ":4: --dt: unknown data type"));
  EXPECT_THAT(refusal("--batch=" + outer), testing::EndsWith("included from " + outer + ":2"));
  EXPECT_THAT(refusal("--batch=" + folder.path("gone")), HasSubstr("found no file"));
}

TEST(Batch, RefusesCyclesAndWhatPassesTheLimits) {
  const TempDir folder;
  folder.write("b", "--batch=./a");
  EXPECT_THAT(refusal("--batch=" + folder.write("a", "--batch=b")), HasSubstr("includes itself"));
  for (int level = 1; level <= 40; ++level) {
    const std::string next = "--batch=" + std::to_string(level - 1) + " ";
    folder.write(std::to_string(level), next);
  }
  EXPECT_THAT(refusal("--batch=" + folder.path("40")), HasSubstr("the limit is 32 levels"));
  EXPECT_THAT(refusal("--batch=/dev/zero"), HasSubstr("64 MiB"));
}

}  // namespace
}  // namespace ulpgate::test
