// data/release-0.1.0 holds what that release wrote for its file `cases`, and its example plugin
// with its header. Never write them anew.

#include <filesystem>

#include "tests/cli/workspace.hpp"
#include "tests/support/replaced.hpp"

namespace ulpgate::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class FirstRelease : public Workspace {
 protected:
  FirstRelease() {
    std::filesystem::copy(source_path("tests/cli/data/release-0.1.0"), folder_.path(),
                          std::filesystem::copy_options::recursive);
  }
};

TEST_F(FirstRelease, ResultsOpenWholeAndCompareWithNewOnes) {
  EXPECT_EQ(run_ulpgate("merge results.jsonl", folder_.path()).json, file("results.jsonl"));
  ulpgate("--batch=cases --json=new.jsonl");
  const Outcome diff = ulpgate("diff results.jsonl new.jsonl");
  EXPECT_EQ(diff.status, 0) << diff;
  EXPECT_THAT(diff.out, HasSubstr("compared:4 "));
}

TEST_F(FirstRelease, KnownFailuresHoldAndAcceptUpgradesThemInPlace) {
  const std::string gate = "--batch=cases --known-failures=known --json=new.jsonl";
  const Outcome before = ulpgate(gate);
  EXPECT_EQ(before.status, 0) << before;
  EXPECT_THAT(before.out, HasSubstr("ulpgate accept adds what it lacks"));

  folder_.write("known", replaced(file("known"), "2x64:64x3", "2x64:64x3  # mine"));
  EXPECT_THAT(ulpgate("accept --known-failures=known new.jsonl").out,
              HasSubstr("0 added, 0 removed"));
  EXPECT_THAT(
      file("known"),
      HasSubstr("format: 2\nbackend: model:acc=bf16\ncontract: default\n\nreason: sums in bf16\n"));
  EXPECT_THAT(file("known"), ContainsRegex("\n  narrow-accumulator wrong=6 error=[0-9.e+]+ in=dst  "
                                           "--matmul --fill=uniform 2x64:64x3  # mine\n"));
  const Outcome after = ulpgate(gate);
  EXPECT_EQ(after.status, 0) << after;
  EXPECT_THAT(after.out, Not(HasSubstr("what it lacks")));
}

TEST_F(FirstRelease, ADumpReplaysItsFailure) {
  const std::string dump = " --graph --case=dump/dc6ad368f5f6/case.json";
  const Result saved = run_ulpgate("report results.jsonl", folder_.path()).results.at(1);
  const Result replayed =
      run_ulpgate("--backend=model:acc=bf16" + dump, folder_.path()).results.at(0);
  EXPECT_EQ(replayed.cause, saved.cause);
  EXPECT_EQ(replayed.outputs.at(0).max_abs, saved.outputs.at(0).max_abs);
  EXPECT_EQ(ulpgate("--backend=model" + dump).status, 0);
}

TEST_F(FirstRelease, AnExportIsJudged) {
  const Outcome outcome = ulpgate("judge export");
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out, HasSubstr("tests:2 passed:1 skipped:1 "));
}

TEST_F(FirstRelease, APluginBuiltWithItsHeaderRuns) {
  const Outcome outcome = ulpgate("--backend=./old.so --matmul --dt=f32,bf16 5x9:9x7",
                                  "cc -shared -fPIC -I plugin plugin/my_matmul.c -o old.so &&");
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out, HasSubstr("f32 only"));
}

}  // namespace
}  // namespace ulpgate::test
