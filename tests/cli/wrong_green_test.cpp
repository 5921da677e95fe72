// Ways in which a gate could be green though the kernel got worse, or was not checked.

#include <fmt/core.h>

#include "harness/contract_change.hpp"
#include "tests/cli/unruly.hpp"
#include "tests/cli/workspace.hpp"

namespace ulpgate::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

const std::string one_wrong = unruly("at=8:does=err") + "--reorder --fill=uniform 4x4 8x8 ";
const std::string gate = "--known-failures=known --json=new ";

class WrongGreen : public Workspace {
 protected:
  void accept_run(const std::string& run, const std::string& before = "") const {
    ulpgate("--json=old " + run, before);
    ASSERT_EQ(ulpgate("accept --known-failures=known --reason=why old").status, 0);
  }
};

TEST_F(WrongGreen, AKnownFailureMayNotGrow) {
  accept_run(one_wrong);
  EXPECT_THAT(file("known"), ContainsRegex(" wrong=1 abs=[0-9.e+]+ in=dst  --reorder"));
  EXPECT_EQ(ulpgate(gate + one_wrong).status, 0);
  for (const auto& [how, words] :
       {std::pair("err-more", "abs="), {"err-everywhere", "wrong=63 (was 1)"}}) {
    const Outcome outcome = ulpgate(gate + one_wrong, std::string("UNRULY_DOES=") + how);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.out, HasSubstr(std::string("it got worse: ") + words));
    EXPECT_THAT(ulpgate("diff old new").out, HasSubstr(" worse_failures:1 "));
    EXPECT_EQ(ulpgate("diff new old").status, 0);
  }
}

TEST_F(WrongGreen, AKnownUnwrittenElementDoesNotExcuseAllOfThem) {
  // An integer has no NaN, so it takes a second run to tell, and no output is judged.
  const std::string run = unruly("at=8") + "--reorder --sdt=s32 --ddt=s32 --fill=uniform 8x8";
  accept_run(run, "UNRULY_DOES=skip-one");
  EXPECT_THAT(file("known"), HasSubstr("  unwritten wrong=1 in=dst  --reorder"));
  EXPECT_EQ(ulpgate(gate + run, "UNRULY_DOES=skip-one").status, 0);
  EXPECT_THAT(ulpgate(gate + run, "UNRULY_DOES=skip-all").out,
              HasSubstr("got worse: wrong=64 (was 1)"));
}

TEST_F(WrongGreen, AKnownFailureHasSlack) {
  const std::string run = "--backend=model:acc=bf16 --matmul --fill=uniform 8x256:256x8 ";
  ulpgate("--json=old " + run);
  const auto status_with = [&](double wrong_share, double error_share) {
    const Result result = run_ulpgate("report old", folder_.path()).results.at(0);
    const OutputResult& dst = result.outputs.at(0);
    folder_.write("known", fmt::format("reason: why\n{} wrong={} error={} {}\n", result.cause,
                                       wrong_share * static_cast<double>(dst.wrong),
                                       error_share * dst.limit_ratio, result.repro));
    return ulpgate(gate + run).status;
  };
  EXPECT_EQ(status_with(0.6, 0.3), 0);
  EXPECT_EQ(status_with(0.4, 1), 1);
  EXPECT_EQ(status_with(1, 0.2), 1);
}

TEST_F(WrongGreen, AKnownFailureMayNotMoveToAnotherNode) {
  const auto run = [](const std::string& node) {
    return "--backend=model:acc=bf16:node=" + node +
           " --graph --fill=balanced --case=gated_mlp_small.json";
  };
  accept_run(run("up"));
  EXPECT_THAT(ulpgate(gate + run("down")).out, HasSubstr("got worse: node=down (was up)"));
  EXPECT_EQ(ulpgate("diff old new").status, 1);
}

TEST_F(WrongGreen, AFailureThatGotWorseNeedsANewReason) {
  accept_run(one_wrong);
  ulpgate("--json=new " + one_wrong, "UNRULY_DOES=err-more");
  EXPECT_EQ(ulpgate("accept --known-failures=known new").status, 1);
  EXPECT_EQ(ulpgate("accept --known-failures=known --reason=worse new").status, 0);
  EXPECT_EQ(ulpgate(gate + one_wrong, "UNRULY_DOES=err-more").status, 0);
}

TEST_F(WrongGreen, AcceptTakesTheWorstOfSeveralMachines) {
  ulpgate("--json=here " + one_wrong);
  ulpgate("--json=there " + one_wrong, "UNRULY_DOES=err-more UNRULY_CONTRACT=store=faithful");
  ulpgate("accept --known-failures=known --reason=why here there");
  for (const std::string results : {"here", "there"}) {
    EXPECT_EQ(ulpgate("report --known-failures=known " + results).status, 0) << file("known");
    const std::string before = file("known");
    ulpgate("accept --known-failures=known " + results);
    EXPECT_EQ(file("known"), before);
  }
}

TEST_F(WrongGreen, EveryReportShowsAContractOtherThanTheDefault) {
  const std::string run =
      unruly() + "--json=json --junit=xml --markdown=md --html=html --reorder 2x2 >text";
  const auto reports_that_show_it = [&] {
    return std::ranges::count_if(std::array{"json", "xml", "md", "html", "text"},
                                 [&](const char* name) { return file(name).contains("acc=bf16"); });
  };
  ulpgate(run);
  EXPECT_THAT(file("text"), Not(HasSubstr("Contract")));
  ulpgate(run, "UNRULY_CONTRACT=acc=bf16");
  EXPECT_EQ(reports_that_show_it(), 5);
}

TEST_F(WrongGreen, ALooserContractIsRedUntilItIsAccepted) {
  const std::string run = unruly() + "--reorder --fill=uniform 2x2 ";
  accept_run(run);
  EXPECT_EQ(ulpgate(gate + run, "UNRULY_CONTRACT=subnormals=kept").status, 0);
  EXPECT_EQ(ulpgate("diff old new").status, 0);
  for (const auto& [option, variable] :
       {std::pair("", "UNRULY_CONTRACT=operands=tf32"), {"--contract=operands=tf32 ", ""}}) {
    const Outcome outcome = ulpgate(gate + option + run, variable);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.out, HasSubstr("operands=tf32 (was stored)"));
    EXPECT_EQ(ulpgate("report new").status, 1);
    EXPECT_THAT(ulpgate("diff old new").out, HasSubstr(" looser_contract:1 "));
  }
  EXPECT_THAT(ulpgate("accept --known-failures=known new").out, HasSubstr("a looser contract"));
  EXPECT_EQ(ulpgate(gate + "--contract=operands=tf32 " + run).status, 0);
  // What one case may ask for, the backend may not take for all.
  EXPECT_EQ(ulpgate(gate + run, "UNRULY_CONTRACT=operands=tf32").status, 1);
}

TEST(Contracts, EachFieldIsLooserInOneDirection) {
  for (const auto& [tight, loose] :
       std::vector<std::pair<std::string, std::string>>{{"", "operands=tf32"},
                                                        {"operands=tf32", "operands=f16"},
                                                        {"acc=14", "acc=13"},
                                                        {"acc-rounding=nearest", ""},
                                                        {"promote=128", ""},
                                                        {"promote=64", "promote=128"},
                                                        {"", "store=faithful"},
                                                        {"fp8-overflow=saturate", ""},
                                                        {"", "fp8-store=through-f16"},
                                                        {"padding=zero", ""},
                                                        {"subnormals=kept", ""},
                                                        {"", "copy-flush=bf16"},
                                                        {"", "nonfinite=any"},
                                                        {"", "function-nan=any"},
                                                        {"", "div-ulps=3"},
                                                        {"sqrt-ulps=1", ""},
                                                        {"chain=100", ""},
                                                        {"accuracy.exp=2", "accuracy.exp=3"}}) {
    EXPECT_NE(loosened_fields(tight, loose), "") << tight << " to " << loose;
    EXPECT_EQ(loosened_fields(loose, tight), "") << loose << " to " << tight;
  }
  EXPECT_EQ(loosened_fields("", "accuracy.exp=99"), "accuracy.exp=99 (was unstated)");
}

TEST_F(WrongGreen, ABackendMayDeclineAProblemButNotItsData) {
  const std::string picky = unruly("at=8:does=decline-negatives") + "--reorder ";
  for (const std::string fills :
       {"--fill=uniform,normal", "--fill=normal,uniform", "--fill=normal"}) {
    const Outcome outcome = run_ulpgate(picky + fills + " 8x8");
    ASSERT_EQ(outcome.count(Status::failed), 1) << outcome;
    EXPECT_THAT(outcome.out, ContainsRegex("FAILED \\(data-declined\\)[^\n]*--fill=normal"));
  }
  const Outcome honest = run_ulpgate(unruly("at=8:does=decline") + "--reorder 8x8 4x4");
  EXPECT_EQ(honest.status, 0) << honest;
  EXPECT_GT(honest.count(Status::skipped), 1);
}

TEST_F(WrongGreen, EachBackendOfARunMustCheckSomething) {
  const Outcome outcome = ulpgate("--backend=model," UNRULY_PLUGIN
                                  ":at=8:does=decline --reorder 8x8 --json=r --junit=xml");
  EXPECT_EQ(outcome.status, 3);
  EXPECT_THAT(outcome.out, HasSubstr("Nothing was checked on " UNRULY_PLUGIN));
  EXPECT_THAT(file("xml"), HasSubstr(R"(errors="1")"));
  EXPECT_EQ(ulpgate("report r").status, 3);
}

TEST_F(WrongGreen, ABackendThatAnotherReplacesUnusedIsAnError) {
  const Outcome outcome = ulpgate("--backend=model:acc=bf16 --backend=model --matmul 4x32:32x4");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("no problem follows --backend=model:acc=bf16"));
}

TEST_F(WrongGreen, MergeRefusesAShardOfOtherSourcesAndARunThatDied) {
  const auto run_shard = [&](int index) {
    return ulpgate(fmt::format("--backend=model --graph --fill=normal --seed=1..2 --case=g.json "
                               "--shard={0}/2 --json=s{0}",
                               index))
        .status;
  };
  const std::string graph = read_file(source_path("cases/zoo/broadcast.json"));
  folder_.write("g.json", graph);
  ASSERT_EQ(run_shard(1) + run_shard(2), 0);
  EXPECT_EQ(ulpgate("merge s1 s2").status, 0);
  folder_.write("died", "");
  EXPECT_THAT(ulpgate("merge s1 s2 died").err, HasSubstr("'died' has no result"));
  folder_.write("g.json", graph + "\n");
  ASSERT_EQ(run_shard(2), 0);
  EXPECT_THAT(ulpgate("merge s1 s2").err, HasSubstr("a graph or a tensor differ"));
}

TEST_F(WrongGreen, AShardDoesNotReplaceItsSibling) {
  const std::string run =
      "--backend=model --matmul --fill=normal 2x2:2x2 3x3:3x3 --json=s --shard=";
  ASSERT_EQ(ulpgate(run + "1/2").status, 0);
  const std::string before = file("s");
  EXPECT_EQ(ulpgate(run + "2/2").status, 2);
  EXPECT_EQ(file("s"), before);
  EXPECT_EQ(ulpgate(run + "1/2").status, 0);
}

TEST_F(WrongGreen, ABatchFileThatOnlyListsChecksNothing) {
  folder_.write("lists", "--mode=L --reorder --fill=uniform 2x2");
  const Outcome outcome = ulpgate("--batch=lists");
  EXPECT_EQ(outcome.status, 3);
  EXPECT_THAT(outcome.out, HasSubstr("0:LISTED"));
  EXPECT_EQ(ulpgate("--batch=lists --json=r").status, 2);
  EXPECT_EQ(ulpgate("--batch=lists --mode=L").status, 0);
}

}  // namespace
}  // namespace ulpgate::test
