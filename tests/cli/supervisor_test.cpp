#include <gmock/gmock.h>
#include <unistd.h>

#include <csignal>
#include <sstream>

#include "harness/supervise/supervisor.hpp"
#include "tests/cli/unruly.hpp"
#include "tests/support/command.hpp"
#include "tests/support/temp_dir.hpp"

namespace ulpgate::test {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

const std::string five_cases = "--reorder --fill=uniform --sweep=N=1..5 Nx16";

void expect_only_third_fails(const Outcome& outcome, const std::string& cause,
                             const std::string& detail) {
  EXPECT_EQ(outcome.status, 1) << outcome;
  ASSERT_EQ(outcome.results.size(), 5) << outcome;
  EXPECT_EQ(outcome.count(Status::passed), 4) << outcome;
  EXPECT_EQ(outcome.results[2].status, Status::failed);
  EXPECT_EQ(outcome.results[2].cause, cause);
  EXPECT_THAT(outcome.results[2].detail, HasSubstr(detail));
  EXPECT_THAT(outcome.results[2].repro, EndsWith(" 3x16"));
}

// A killed process lingers as a zombie until whoever inherits it asks.
bool ends(pid_t pid) {
  for (int attempt = 0; attempt < 3000; ++attempt, usleep(10'000)) {
    const std::string stat = read_file("/proc/" + std::to_string(pid) + "/stat");
    if (stat.empty() || stat.contains(") Z ")) return true;
  }
  kill(pid, SIGKILL);
  return false;
}

void expect_both_end(const std::string& pids_file) {
  pid_t worker = 0;
  pid_t child = 0;
  ASSERT_TRUE(std::istringstream(read_file(pids_file)) >> worker >> child);
  EXPECT_TRUE(ends(worker));
  EXPECT_TRUE(ends(child));
}

// Sends `signal` to ulpgate once the third case hangs.
Outcome interrupt(const std::string& signal, const TempDir& folder) {
  folder.write("run", "echo $$ >ulpgate.pid; exec " + ulpgate_path() +
                          " --json=out --junit=xml --html=html " +
                          unruly("at=3:does=hang:pids=pids") + five_cases);
  return run_shell("(until [ -e pids ]; do sleep 0.01; done; sleep 0.2; kill -" + signal +
                       " $(cat ulpgate.pid)) & env --default-signal=INT sh run",
                   folder.path());
}

TEST(Supervisor, ACrashCostsOneCase) {
  expect_only_third_fails(run_ulpgate(unruly("at=3:does=abort") + five_cases), "crash", "SIGABRT");
  expect_only_third_fails(run_ulpgate(unruly("at=3:does=segfault") + five_cases), "crash",
                          "SIGSEGV");
  expect_only_third_fails(run_ulpgate("--jobs=3 " + unruly("at=3:does=recurse") + five_cases),
                          "crash", "SIGSEGV");
}

TEST(Supervisor, ACrashInReleaseFailsTheCaseOfThatPlan) {
  expect_only_third_fails(run_ulpgate(unruly("at=3:does=abort:in=release") + five_cases), "crash",
                          "as its plan was released");
}

TEST(Supervisor, ACrashInCloseFailsTheBackendsLastCase) {
  for (const std::string jobs : {"--jobs=1 ", "--jobs=3 "}) {
    const Outcome outcome =
        run_ulpgate(jobs + unruly("at=1:does=abort:in=close") +
                    "--reorder --fill=uniform 1x16 2x16 3x16 " + unruly() + "4x16 5x16");
    expect_only_third_fails(outcome, "crash", "as it was closed");
  }
}

TEST(Supervisor, TellsOfACrashInCloseThatNoCaseAnswersFor) {
  const WorkerOptions options{
      .inspect = [](Backend& /*backend*/, std::span<const std::string> /*words*/) {
        return Result{};
      }};
  Supervisor supervisor(options, 1, [](const Result& /*result*/) {}, [] {});
  supervisor.run({UNRULY_PLUGIN ":at=any:does=abort:in=close"}, {{"returns"}});
  EXPECT_THAT(supervisor.finish(), testing::ElementsAre(HasSubstr("as it was closed")));
}

TEST(Supervisor, ABackendThatAnErrorBreaksForGoodCostsOneCase) {
  expect_only_third_fails(run_ulpgate(unruly("at=3:does=break") + five_cases), "backend-error",
                          "no reason");
}

TEST(Supervisor, AKernelThatForksAnswersOnce) {
  const Outcome outcome = run_ulpgate(unruly("at=3:does=fork") + five_cases);
  ASSERT_EQ(outcome.count(Status::passed), 5) << outcome;
  for (int index = 0; index < 5; ++index)
    EXPECT_EQ(outcome.results[index].outputs.at(0).count, 16 * (index + 1));
}

TEST(Supervisor, TheTimeOutBoundsABackendsStart) {
  const Outcome outcome = run_ulpgate("--timeout=1 " + unruly("at=open:does=hang") + five_cases);
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("did not open: it took more than"));
}

TEST(Supervisor, AKernelThatExitsWithZeroFails) {
  expect_only_third_fails(run_ulpgate(unruly("at=3:does=exit") + five_cases), "crash",
                          "exit status 0");
}

TEST(Supervisor, AGuardPageHitNamesItsTensor) {
  expect_only_third_fails(run_ulpgate(unruly("at=3:does=overread") + five_cases), "out-of-bounds",
                          "past the end of src");
}

TEST(Supervisor, AHangCostsOneCaseAndLeavesNoProcess) {
  const TempDir folder;
  expect_only_third_fails(
      run_ulpgate("--timeout=1s " + unruly("at=3:does=hang:pids=pids") + five_cases, folder.path()),
      "timeout", "within 1 s");
  expect_both_end(folder.path("pids"));
}

TEST(Supervisor, SeesACrashThoughAChildHoldsTheChannelOpen) {
  const TempDir folder;
  expect_only_third_fails(
      run_ulpgate("--timeout=0 " + unruly("at=3:does=abort:pids=pids") + five_cases, folder.path()),
      "crash", "SIGABRT");
  expect_both_end(folder.path("pids"));
}

TEST(Supervisor, CtrlCFinishesTheReportsAndLeavesNoProcess) {
  const TempDir folder;
  const Outcome outcome = interrupt("INT", folder);
  EXPECT_EQ(outcome.status, 128 + SIGINT) << outcome;
  EXPECT_THAT(outcome.out, HasSubstr("tests:2 passed:2 "));
  EXPECT_THAT(outcome.err, HasSubstr("interrupted"));
  EXPECT_EQ(std::ranges::count(read_file(folder.path("out")), '\n'), 2);
  EXPECT_THAT(read_file(folder.path("xml")), HasSubstr("Unfinished: 3 of 5 cases have no result"));
  EXPECT_THAT(read_file(folder.path("xml")), EndsWith("</testsuites>\n"));
  EXPECT_THAT(read_file(folder.path("html")), EndsWith("</html>\n"));
  expect_both_end(folder.path("pids"));
}

TEST(Supervisor, AHangOutsideTheBackendCostsOneCase) {
  WorkerOptions options{.timeout = std::chrono::milliseconds(300), .patience = {}};
  options.inspect = [](Backend& /*backend*/, std::span<const std::string> words) {
    while (words[0] == "hangs") pause();
    return Result{};
  };
  std::vector<std::string> causes;
  Supervisor supervisor(
      options, 1, [&](const Result& result) { causes.push_back(result.cause); }, [] {});
  supervisor.run({UNRULY_PLUGIN}, {{"hangs"}});
  supervisor.run({UNRULY_PLUGIN}, {.words = {"returns"}, .cost = 1e9});
  supervisor.finish();
  EXPECT_THAT(causes, testing::ElementsAre("ulpgate-error", ""));
}

TEST(Supervisor, EachCaseHasOneResultAmongManyCrashes) {
  const Outcome outcome =
      run_ulpgate("--jobs=2 " + unruly("at=7:does=abort") +
                  "--reorder --fill=uniform --seed=1..9 --sweep=M=1..3:N=1..20 NxM");
  ASSERT_EQ(outcome.results.size(), 540) << outcome;
  for (int64_t number = 0; number < 540; ++number) {
    const Result& result = outcome.results[number];
    EXPECT_EQ(result.run.number, number);
    EXPECT_EQ(result.cause, result.sweep.value == 7 ? "crash" : "") << result.repro;
  }
}

TEST(Supervisor, BeingKilledLeavesNoProcess) {
  const TempDir folder;
  EXPECT_EQ(interrupt("KILL", folder).status, 128 + SIGKILL);
  expect_both_end(folder.path("pids"));
}

TEST(Supervisor, ResultsKeepTheirOrderBehindASlowCase) {
  const Outcome outcome = run_ulpgate("--jobs=4 " + unruly("at=2:does=dawdle") +
                                      "--reorder --fill=uniform --sweep=N=1..200 Nx4");
  ASSERT_EQ(outcome.count(Status::passed), 200) << outcome;
  for (int index = 0; index < 200; ++index) {
    EXPECT_THAT(outcome.results[index].repro, EndsWith(" " + std::to_string(index + 1) + "x4"));
    EXPECT_EQ(outcome.results[index].outputs.at(0).count, 4 * (index + 1));
  }
}

TEST(Supervisor, JobsShareTheThreads) {
  const std::string command = "OMP_NUM_THREADS=6 " + ulpgate_path() + " " + unruly() + five_cases;
  EXPECT_THAT(run_shell(command).out, HasSubstr("threads-6"));
  EXPECT_THAT(run_shell(command + " --jobs=3").out, HasSubstr("threads-2"));
}

TEST(Supervisor, ServesMoreBackendsThanItKeepsOpen) {
  std::string arguments = "--reorder --fill=uniform ";
  for (int n = 1; n <= 20; ++n) arguments += unruly("does=err:at=" + std::to_string(n)) + "7x4 ";
  const Outcome outcome = run_ulpgate(arguments);
  ASSERT_EQ(outcome.count(Status::passed), 19) << outcome;
  EXPECT_EQ(outcome.results.at(6).status, Status::failed);
}

TEST(Supervisor, WhatAKernelPrintsGoesToStderr) {
  const Outcome outcome = run_ulpgate(unruly("at=3:does=print") + five_cases);
  EXPECT_EQ(outcome.count(Status::passed), 5) << outcome;
  EXPECT_THAT(outcome.out, Not(HasSubstr("says the kernel")));
  EXPECT_THAT(outcome.err, HasSubstr("says the kernel"));
}

TEST(Supervisor, ABackendThatDoesNotOpenStopsTheRunBeforeAnyCase) {
  for (const auto& [backend, message] : std::vector<std::pair<std::string, std::string>>{
           {"--backend=nonesuch ", "unknown backend 'nonesuch'"},
           {"--backend=./gone.so ", "found no plugin at './gone.so'"},
           {unruly("at=open"), "did not open: it ended with SIGABRT"}}) {
    const Outcome outcome = run_ulpgate(unruly() + "--reorder 2x2 " + backend + "3x3");
    EXPECT_EQ(outcome.status, 2) << outcome;
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
}

TEST(Supervisor, ASignalToTheWholeJobFailsNoCase) {
  const TempDir folder;
  const Outcome outcome =
      run_shell(ulpgate_path() + " " + unruly("at=3:does=hang:pids=pids") + five_cases +
                    " & until [ -e pids ]; do sleep 0.01; done; kill $(cat pids) $!; wait $!",
                folder.path());
  EXPECT_EQ(outcome.status, 128 + SIGTERM);
  EXPECT_THAT(outcome.out, HasSubstr(" failed:0 "));
}

}  // namespace
}  // namespace ulpgate::test
