#include <gmock/gmock.h>

#include <filesystem>

#include "harness/report/sweep_summary.hpp"
#include "tests/cli/unruly.hpp"
#include "tests/support/command.hpp"
#include "tests/support/temp_dir.hpp"

namespace ulpgate::test {
namespace {

using testing::EndsWith;
using testing::HasSubstr;

// The shrunk repro of the run's one case, which must fail alone for the same cause.
std::string shrunk(const std::string& arguments) {
  const Outcome outcome = run_ulpgate("--shrink " + arguments);
  const Result& result = outcome.results.at(0);
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(outcome.out, HasSubstr("    shrunk: " + result.shrunk_repro + "\n"));
  EXPECT_EQ(run_ulpgate(result.shrunk_repro).results.at(0).cause, result.cause);
  return result.shrunk_repro;
}

TEST(Shrink, KeepsOnlyWhatTheFaultNeeds) {
  const std::string backend = "--backend=model:fault=reads-past-src ";
  EXPECT_EQ(shrunk(backend + "--matmul --dt=bf16:bf16:f32 --wtag=acb --attr-post-ops=relu+tanh "
                             "--fill=uniform --seed=5 3x13x77:1x77x31"),
            "--matmul " + backend + "--fill=uniform 1x1:1x1");
}

TEST(Shrink, FindsTheExactSizeAtWhichAFaultStarts) {
  EXPECT_THAT(shrunk("--backend=model:fault=count-wraps --eltwise --alg=abs --fill=uniform 100003"),
              EndsWith(" 65536"));
}

TEST(Shrink, ShrinksACrash) {
  EXPECT_THAT(shrunk(unruly("at=3:does=segfault") + "--reorder --fill=uniform --seed=2 3x16x5"),
              EndsWith("--fill=uniform 3"));
}

TEST(Shrink, LeavesAnEmptyReshapeAsItIs) {
  const Outcome outcome = run_ulpgate(
      "--backend=model:fault=reads-past-src --shrink --reshape-transpose --perm=1x0 0x4");
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_EQ(outcome.count(Status::failed), 1) << outcome;
}

TEST(Shrink, DumpsNoneOfItsTries) {
  const TempDir folder;
  run_ulpgate("--backend=model:acc=bf16 --shrink --dump=d --matmul --fill=normal 9x70:70x11",
              folder.path());
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path("d")), {}), 1);
}

TEST(Shrink, OffersNoReproThatNeedsAnEarlierCase) {
  const Outcome outcome =
      run_ulpgate(unruly("at=3:does=err-later") + "--shrink --reorder --fill=uniform 2x16 3x16");
  ASSERT_EQ(outcome.results.at(1).status, Status::failed) << outcome;
  EXPECT_EQ(outcome.results[0].shrunk_repro, "");
  EXPECT_EQ(outcome.results[1].shrunk_repro, "");
  EXPECT_THAT(outcome.out, HasSubstr("not shrunk: it did not fail again in a new process"));
}

TEST(Sweep, EndsWithTheSizesThatFail) {
  const Outcome outcome = run_ulpgate(unruly("at=4:does=err") +
                                      "--reorder --fill=uniform,normal --sweep=N=1..8:C=16,32 NxC");
  for (const std::string columns : {"16", "32"}) {
    EXPECT_THAT(outcome.out, HasSubstr(" Nx" + columns +
                                       "\n    fails at N=4 (1 of 8)\n"
                                       "    passes at N=1..3,5..8 (7 of 8)\n"));
  }
}

TEST(Sweep, RangesReadAsTheOptionDoes) {
  EXPECT_EQ(ranges_text(Dims{0, 5, 10, 15, 16, 32, 64, 128, 130, 131}),
            "0..15+5,16..128*2,130,131");
  EXPECT_EQ(ranges_text(Dims{9, 3, 1, 2, 3, 4}), "9,3,1..4");
}

}  // namespace
}  // namespace ulpgate::test
