#include <gmock/gmock.h>

#include "tests/cli/unruly.hpp"
#include "tests/support/command.hpp"
#include "tests/support/temp_dir.hpp"

namespace ulpgate::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

TEST(CommandLine, ListsWithoutOpeningABackend) {
  const Outcome outcome =
      run_ulpgate("--mode=L --backend=nonesuch --lnorm --fill=uniform --flags= 30x300 4x5");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.out,
            "0:LISTED __REPRO: --lnorm --backend=nonesuch --fill=uniform 30x300\n"
            "1:LISTED __REPRO: --lnorm --backend=nonesuch --fill=uniform 4x5\n"
            "tests:2 passed:0 skipped:0 mistrusted:0 unimplemented:0 invalid_arguments:0 "
            "failed:0 listed:2\n");
}

TEST(CommandLine, StartKeepsTheNumbers) {
  EXPECT_THAT(run_ulpgate("--mode=L --start 1 --reorder --fill=uniform 1x1 2x2").out,
              StartsWith("1:LISTED __REPRO: --reorder --fill=uniform 2x2\ntests:1 "));
}

TEST(CommandLine, BadInputAnywhereStopsTheRunBeforeAnyCase) {
  const TempDir folder;
  folder.write("cases", "--reorder 2x2\n\n--matmul\n2x3:4x5\n");
  const Outcome outcome = run_ulpgate(unruly() + "--batch=cases", folder.path());
  EXPECT_EQ(outcome.status, 2);
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, StartsWith("ulpgate: cases:4: --matmul 2x3:4x5: "));
}

TEST(CommandLine, RefusesBadUsage) {
  for (const auto& [arguments, message] : std::vector<std::pair<std::string, std::string>>{
           {"", "no problem was given"},
           {"--jobs=0 --reorder 2x2", "--jobs"},
           {"--timeout=soon --reorder 2x2", "--timeout"},
           {"--repro-dir= --reorder 2x2", "--repro-dir= needs a value"},
           {"--reorder 2x2 --dt=bf16", "no problem follows --dt=bf16"},
           {"--reorder --fill=uniform 2x2 --fill=normal", "no problem follows --fill=normal"},
           {"--reorder --fill=nonesuch 2x2", "nonesuch"},
           {"--reorder 500000x500000", "memory"},
           {"--reorder --sweep=M=1..5000:N=1..5000 MxN", "too many cases: 25000000"}}) {
    const Outcome outcome = run_ulpgate(arguments);
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
}

TEST(CommandLine, AGeneralOptionAtTheEndHoldsForTheRun) {
  EXPECT_THAT(run_ulpgate("--reorder 2x2 --fill=normal --seed=7 --mode=L").out,
              StartsWith("0:LISTED __REPRO: --reorder --fill=normal --seed=7 2x2\ntests:1 "));
}

TEST(CommandLine, ListsACaseThatIsTooLargeToRun) {
  EXPECT_EQ(run_ulpgate("--mode=L --reorder 500000x500000").status, 0);
}

TEST(CommandLine, ARunOfSkipsIsNotGreen) {
  const Outcome outcome =
      run_ulpgate(unruly() + "--pool ic3ih5kh3 ic4ih5kh3 --conv --alg=wino ic3oc3ih5kh3");
  EXPECT_EQ(outcome.status, 3);
  EXPECT_THAT(outcome.out, EndsWith("Skipped:\n"
                                    "       2  ulpgate has no driver --pool\n"
                                    "       1  ulpgate has no driver --conv\n"
                                    "Nothing was checked.\n"
                                    "tests:3 passed:0 skipped:3 mistrusted:0 unimplemented:0 "
                                    "invalid_arguments:0 failed:0 listed:0\n"));
  EXPECT_EQ(run_ulpgate(unruly() + "--engine=gpu --reorder 2x2").status, 3);
  EXPECT_EQ(run_ulpgate(unruly() + "--match=nothing --reorder 2x2").status, 3);
}

TEST(CommandLine, AReproReplaysTheSameBitsInAShellAndInABatchFile) {
  const TempDir folder;
  const Outcome first =
      run_ulpgate(unruly("at=5:does=err") +
                  R"sh(--reorder --seed=9 --fill=normal 5x7_n'<b> "é" $(false) #'\')sh");
  ASSERT_EQ(first.count(Status::failed), 1) << first;
  const std::string& repro = first.results[0].repro;
  EXPECT_THAT(first.out, HasSubstr(" __REPRO: " + repro + "\n"));
  EXPECT_EQ(run_ulpgate(repro).json, first.json);
  EXPECT_EQ(run_ulpgate("--batch=" + folder.write("pasted", repro)).json, first.json);
}

TEST(CommandLine, ReadsABatchFromAPipe) {
  const Outcome outcome = run_shell("echo --reorder --fill=uniform 2x2 | " + ulpgate_path() + " " +
                                    unruly() + "--batch=/dev/stdin");
  EXPECT_THAT(outcome.out, HasSubstr("tests:1 passed:1 ")) << outcome;
}

TEST(CommandLine, ALongRunPrintsItsFaultsAndATable) {
  const std::string run =
      unruly("at=7:does=err") + "--reorder --fill=uniform --seed=1..10 --sweep=N=1..10 Nx4";
  const Outcome brief = run_ulpgate(run);
  EXPECT_THAT(brief.out, StartsWith("Faults, each with its simplest case:\n      10  "));
  EXPECT_THAT(brief.out, ContainsRegex("\n  --reorder +90 +10 +0 +0 +0 +100% +1.000000 +0 +0\n"));
  EXPECT_LT(std::ranges::count(brief.out, '\n'), 15) << brief;
  for (const std::string verbose : {"-v ", "--verbose ", "-v2 "})
    EXPECT_THAT(run_ulpgate(verbose + run).out, HasSubstr("\n99:PASSED"));
}

TEST(CommandLine, HelpsWithTheUsualSlips) {
  const TempDir folder;
  folder.write("folder/cases", "");
  ASSERT_EQ(run_shell("ln -s gone link; cp " UNRULY_PLUGIN " Mine", folder.path()).status, 0);
  for (const auto& [arguments, message] : std::vector<std::pair<std::string, std::string>>{
           {"--matmull 2x2:2x2", "the drivers are --matmul, --reduce, "},
           {"matmul 2x2:2x2", "one of --matmul, --reduce, "},
           {"folder/cases", "write --batch=folder/cases"},
           {"--batch=folder", "'folder' is a folder"},
           {"--graph --case=link", "'link' is a link that leads to no file"},
           {"--backend=./folder --reorder 2x2", "'./folder' is a folder"}}) {
    EXPECT_THAT(run_ulpgate(arguments, folder.path()).err, HasSubstr(message));
  }
  EXPECT_EQ(run_ulpgate("--backend=Mine --reorder 2x2", folder.path()).status, 0);
  EXPECT_THAT(run_ulpgate("--mode=L --backend=My.py:threads=2 --reorder 2x2").out,
              HasSubstr(" --backend=python:file=My.py:threads=2 "));
}

TEST(CommandLine, SiluIsSwishWithAnAlphaOfOne) {
  const Outcome outcome = run_ulpgate(
      "--backend=model --fill=normal --eltwise --alg=silu 64 --alg=swish --alpha=1 64 "
      "--matmul --attr-post-ops=silu,swish:1 4x8:8x4");
  ASSERT_EQ(outcome.count(Status::passed), 4) << outcome;
  for (const size_t at : {0, 2}) {
    EXPECT_GT(outcome.results[at].outputs.at(0).max_abs, 0);
    EXPECT_EQ(outcome.results[at].outputs.at(0).max_abs,
              outcome.results[at + 1].outputs.at(0).max_abs);
  }
}

TEST(CommandLine, ComparesBackends) {
  const Outcome outcome = run_ulpgate("--backend=" UNRULY_PLUGIN "," UNRULY_PLUGIN
                                      ":at=3:does=err --reorder --fill=uniform 2x4 3x4");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, ContainsRegex("unruly.so +2 +0 +0 +0 +1.000000 +0 +100% +0\n"));
  EXPECT_THAT(outcome.out, ContainsRegex("does=err +1 +1 +0 +0 "));
}

TEST(CommandLine, AReportThatCannotBeWrittenIsAnError) {
  const std::string command = ulpgate_path() + " " + unruly() + "--reorder 2x2 ";
  for (const std::string ending : {"--json=/dev/full", "--json=no/folder", ">/dev/full"}) {
    const Outcome outcome = run_shell(command + ending);
    EXPECT_EQ(outcome.status, 2) << ending;
    EXPECT_THAT(outcome.err, HasSubstr("cannot write"));
  }
}

TEST(CommandLine, ColourIsForTerminals) {
  const std::string command = ulpgate_path() + " " + unruly() + "--reorder 2x2";
  const std::string on_terminal = " script -qec '" + command + "' /dev/null";
  EXPECT_THAT(run_shell("TERM=xterm NO_COLOR=" + on_terminal).out, HasSubstr("\x1b[32mPASSED"));
  EXPECT_THAT(run_shell("TERM=xterm NO_COLOR=1" + on_terminal).out, HasSubstr("0:PASSED"));
  EXPECT_THAT(run_shell("TERM=xterm " + command).out,
              AllOf(HasSubstr("0:PASSED"), Not(HasSubstr("\x1b"))));
}

TEST(CommandLine, ListsBackendsThoughOneCrashes) {
  const Outcome outcome =
      run_ulpgate("--list-backends --backend=" UNRULY_PLUGIN ":at=open," UNRULY_PLUGIN);
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, ContainsRegex("not ready: .*SIGABRT.*ops: +reorder\n.*acc=f32"));
}

TEST(CommandLine, EveryCommandIgnoresTheCaseOfOptionsAndBackends) {
  EXPECT_THAT(run_ulpgate("--list-backends --Backend=Model").out,
              ContainsRegex("^model\n +version:"));
  const Outcome probed = run_shell(ulpgate_path() + " probe --BACKEND=Model --Dt=f32");
  EXPECT_EQ(probed.status, 0) << probed;
}

TEST(CommandLine, SaysHowToGetABackendThatIsNotBuilt) {
  const TempDir folder;
  folder.write("lib/ulpgate/bundled.txt", "first build it\nsecond install it, and build again\n");
  ASSERT_EQ(run_shell("cp " + ulpgate_path() + " .", folder.path()).status, 0);
  const auto refusal_of = [&](const std::string& backend) {
    return run_shell("./ulpgate --reorder 2x2 --backend=" + backend, folder.path()).err;
  };
  EXPECT_THAT(refusal_of("second"), HasSubstr("is not built: install it, and build again\n"));
  EXPECT_THAT(refusal_of("third"), HasSubstr("expected first, second, a plugin's path"));
}

TEST(CommandLine, HelpShowsOptionsFillsAndExamples) {
  EXPECT_THAT(run_ulpgate("--help").out,
              AllOf(HasSubstr("--jobs"), HasSubstr("--sweep="), HasSubstr("\n  ulpgate --bnorm ")));
  EXPECT_THAT(
      run_ulpgate("--reduction --help").out,
      AllOf(HasSubstr("--alg=sum"), HasSubstr("\n  uniform "), HasSubstr("\n  ulpgate --reduce ")));
  EXPECT_THAT(run_ulpgate("--version").out, ContainsRegex("^ulpgate [0-9.]+\n$"));
}

}  // namespace
}  // namespace ulpgate::test
