#include <gmock/gmock.h>

#include "tests/cli/unruly.hpp"
#include "tests/support/command.hpp"
#include "tests/support/replaced.hpp"
#include "tests/support/temp_dir.hpp"

namespace ulpgate::test {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

const std::string three_cases = "--reorder --fill=uniform 1x4 2x4 3x4 ";
// The backend runs on the CPU.
const std::string skipped_cases = "--reorder --fill=uniform --engine=gpu --sweep=N=1..12 Nx9 ";
const std::string second_crashes = "reason: bug #7\n  crash  --reorder --fill=uniform 2x4\n";
const std::string stated = "contract: default\n";

class Known : public testing::Test {
 protected:
  Outcome gate(const std::string& file, const std::string& arguments) const {
    folder_.write("known", file);
    return run_ulpgate("--known-failures=known " + arguments, folder_.path());
  }
  void save(const std::string& name, const std::string& arguments) const {
    folder_.write(name, run_ulpgate(arguments).json);
  }
  Outcome accept(const std::string& arguments) const {
    return run_shell(ulpgate_path() + " accept --known-failures=known " + arguments,
                     folder_.path());
  }
  std::string file() const { return read_file(folder_.path("known")); }

  TempDir folder_;
};

TEST_F(Known, AListedFailureIsKnownAndGreen) {
  const Outcome outcome = gate(second_crashes, unruly("at=2:does=abort") + three_cases);
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.results.at(1).status, Status::known);
  EXPECT_EQ(outcome.results.at(1).known_reason, "bug #7");
  EXPECT_THAT(outcome.out, EndsWith(" failed:0 listed:0 known:1\n"));
}

TEST_F(Known, EveryDepartureIsRed) {
  for (const auto& [arguments, words] : std::vector<std::pair<std::string, std::string>>{
           {unruly("at=2:does=abort") + three_cases + "2x5", "3:FAILED (crash)"},
           {unruly("at=2:does=abort") + "--reorder --fill=normal 2x4", "0:FAILED (crash)"},
           {unruly("at=2:does=overread") + three_cases,
            "known:2 lists it as crash, but it failed with out-of-bounds"},
           {unruly() + three_cases, "known:2 lists it as crash, but it passed"},
           {unruly("at=2:does=abort") + three_cases + skipped_cases, "does not list this skip"},
           {unruly("at=2:does=abort") + three_cases + unruly("does=abort:at=2") + "2x4",
            "3:FAILED (crash)"}}) {
    const Outcome outcome = gate(second_crashes, arguments);
    EXPECT_EQ(outcome.status, 1) << outcome;
    EXPECT_THAT(outcome.out, HasSubstr(words));
  }
}

TEST_F(Known, APartOfTheCasesIsGreenAndNamesTheRest) {
  const Outcome outcome = gate(second_crashes, unruly() + "--match=3x " + three_cases);
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out, HasSubstr("fit no case of this run: 1, the first at known:2"));
}

TEST_F(Known, ReadsAFileAsPeopleSaveAndTypeIt) {
  const Outcome outcome = gate(
      "\xEF\xBB\xBF# caf\xC3\xA9\r\nFormat : 1\r\n\r\nREASON:\tbug #7 \r\n"
      "\tPassed | CRASH\t--reorder  2x4 --FILL=uniform # since May",
      unruly("at=2:does=abort") + three_cases);
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.results.at(1).known_reason, "bug #7");
}

TEST_F(Known, RefusesAnUnsafeFileBeforeAnyCase) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"crash --reorder 2x4", "known:1: an entry needs a line 'reason: WHY'"},
           {"\nreason:\ncrash --reorder 2x4", "known:2: the reason is blank"},
           {"reason: x\ncrash --reorder ...", "known:2: '...' could hide a new failure"},
           {"reason: x\n--reorder 2x4", "known:2: expected 'reason: WHY', or a cause"},
           {"reason: x\nbad-input --reorder 2x4", "cannot be listed"},
           {"format: 3", "known:1: this ulpgate reads formats 1 to 2"},
           {"reason: x\ncrash worng=1 --reorder 2x4", "known:2: expected wrong=, error="},
           {"reason: x\ncrash error=nan --reorder 2x4", "known:2: expected a number from 0 up"},
           {"contract: luck=1", "known:1: contract field 'luck'"},
           {"backend: torch", "known is for the backend torch"}}) {
    const Outcome outcome = gate(text, unruly() + three_cases);
    EXPECT_EQ(outcome.status, 2) << outcome;
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
}

TEST_F(Known, AcceptWritesAFileThatPassesOnceItHasItsReasons) {
  const std::string run = unruly("at=2:does=abort") + three_cases + skipped_cases;
  save("results", run);
  EXPECT_EQ(accept("results").status, 1);
  EXPECT_EQ(gate(file(), run).status, 2);
  EXPECT_EQ(accept("--reason='bug #7' results").status, 0);
  EXPECT_THAT(file(), EndsWith("\n\n" + second_crashes +
                               "\nreason: the case is for a GPU, and the backend runs on the CPU\n"
                               "  skipped  --reorder --engine=gpu --fill=uniform ...\n"));
  EXPECT_EQ(gate(file(), run).status, 0);
}

TEST_F(Known, AcceptKeepsWhatTheResultsDoNotContradict) {
  const std::string elsewhere = "# ours\nreason: old\n  timeout --matmul 1x1:1x1  # rare\n";
  folder_.write("known", elsewhere + "\n" + second_crashes);
  save("results", unruly("at=3:does=abort") + three_cases);
  EXPECT_THAT(accept("--reason=old results").out, HasSubstr("2 entries; 1 added, 1 removed"));
  EXPECT_EQ(file(), stated + elsewhere + "  crash  --reorder --fill=uniform 3x4\n");
  accept("--prune results");
  EXPECT_EQ(file(), stated + "# ours\nreason: old\n  crash  --reorder --fill=uniform 3x4\n");
}

TEST_F(Known, AcceptTakesOnlyWhatMatches) {
  save("results", unruly("at=2:does=abort") + three_cases + "2x5");
  accept("--reason=one --match='^crash.*2x5' results");
  EXPECT_THAT(file(), EndsWith("\n\nreason: one\n  crash  --reorder --fill=uniform 2x5\n"));
}

TEST_F(Known, AcceptAllowsWhatEachMachineGave) {
  save("here", unruly("at=2:does=abort") + three_cases);
  folder_.write("there", replaced(read_file(folder_.path("here")), "\"crash\"", "\"timeout\""));
  accept("--reason=varies here there");
  EXPECT_THAT(file(), EndsWith("  crash|timeout  --reorder --fill=uniform 2x4\n"));
  EXPECT_THAT(accept("here").out, HasSubstr("0 added, 0 removed"));
}

TEST_F(Known, APatternThatAPassContradictsIsRedAndIsNarrowed) {
  const std::string run = unruly() + three_cases + skipped_cases;
  EXPECT_THAT(gate("reason: later\nskipped --reorder ...\n", run).out, EndsWith("unexpected:3\n"));
  save("results", run);
  accept("results");
  EXPECT_EQ(file(),
            stated + "reason: later\n  skipped  --reorder --engine=gpu --fill=uniform ...\n");
  EXPECT_THAT(gate("reason: later\nskipped --reorder --engine= ...\n", run).out,
              EndsWith("unexpected:15\n"));
}

TEST_F(Known, SavedResultsAreHeldAgainstAnotherFile) {
  folder_.write("results", gate(second_crashes, unruly("at=2:does=abort") + three_cases).json);
  EXPECT_EQ(run_ulpgate("report results", folder_.path()).status, 0);
  const Outcome outcome = gate("", "report results");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.json, Not(HasSubstr("bug #7")));
}

TEST_F(Known, OneShardOnlyAddsExceptionsToAPattern) {
  folder_.write("known", "reason: later\r\nskipped --reorder ...\r\n");
  save("results", unruly() + "--shard=1/2 --reorder --fill=uniform 999x999 1x1");
  EXPECT_EQ(accept("results").status, 0);
  EXPECT_EQ(file(),
            "contract: default\r\nreason: later\r\nskipped --reorder ...\r\n  passed  --reorder "
            "--fill=uniform 999x999\r\n");
  EXPECT_EQ(gate(file(), unruly() + "--shard=1/2 " + skipped_cases).status, 0);
}

}  // namespace
}  // namespace ulpgate::test
