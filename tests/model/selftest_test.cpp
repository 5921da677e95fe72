#include <gmock/gmock.h>

#include <cmath>

#include "cli/selftest/gates.hpp"
#include "cli/selftest/score.hpp"
#include "tests/model/outcomes.hpp"

namespace ulpgate::test {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

Score score_of(model::Kind kind, const std::vector<Result>& results) {
  Scorer scorer({.name = "unlisted", .kind = kind});
  for (const Result& result : results) scorer.add_standard(result);
  return std::move(scorer).finish();
}

TEST(Selftest, AFaultMustFailEachProblemOnSomeFill) {
  const Score score = score_of(model::Kind::tail, {{Status::passed, "--x --fill=a 1"},
                                                   {Status::failed, "--x --fill=b:pass=1 1"},
                                                   {Status::mistrusted, "--x --fill=a 2"},
                                                   {Status::skipped, "--x --fill=a 3"}});
  EXPECT_THAT(score.errors, ElementsAre("escaped: --x 2", "escaped: --x 3"));
  EXPECT_TRUE(score.by_fill.at("b").is_all());
  EXPECT_EQ(score.ulpgate.rejected, 1);
  EXPECT_EQ(score.ulpgate.judged, 3);
}

TEST(Selftest, ACrashDoesNotCatchANumericalFault) {
  const std::vector<Result> crash{{Status::failed, "--x --fill=a 1", "crash"}};
  EXPECT_THAT(score_of(model::Kind::tail, crash).errors, ElementsAre(HasSubstr("crash")));
  EXPECT_THAT(score_of(model::Kind::process, crash).errors, ElementsAre());
}

TEST(Selftest, ACorrectKernelMustBeCheckedAndTrusted) {
  const auto errors = [](Status status) {
    return score_of(model::Kind::correct, {{status, "--x --fill=a 1"}}).errors;
  };
  EXPECT_THAT(errors(Status::passed), ElementsAre());
  EXPECT_THAT(errors(Status::failed), ElementsAre(StartsWith("wrongly rejected: --x")));
  EXPECT_THAT(errors(Status::mistrusted), ElementsAre(StartsWith("wrongly rejected: --x")));
  EXPECT_THAT(errors(Status::skipped), ElementsAre("nothing was checked"));
}

TEST(Selftest, ThePccGateSeesWhatAPlainPccWould) {
  const auto rejects = [](OutputResult output) {
    return gate_verdicts({.outputs = {std::move(output)}}).value_or(GateVerdicts()).pcc_rejects;
  };
  EXPECT_FALSE(rejects({.dtype = "f32", .pcc = 0.99991}));
  EXPECT_TRUE(rejects({.dtype = "bf16", .pcc = 0.99989}));
  EXPECT_FALSE(rejects({.dtype = "s8", .pcc = 0.9}));
  EXPECT_FALSE(rejects({.dtype = "f32", .count = 1}));
  EXPECT_TRUE(rejects({.dtype = "f32", .best_pcc = 1}));
  EXPECT_TRUE(rejects({.dtype = "f32", .pcc = 1, .worst = {{{0}, NAN, 1}}}));
}

// Dividing the variance by n - 1 only scales the output, which a PCC cannot see. Rounding twice
// errs by one step at most, which allclose allows too.
TEST(Selftest, MeasuresTheGatesOnRealOutputs) {
  const Outcome outcome = run_ulpgate("selftest variance-over-n-minus-1 store-rounds-twice");
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  EXPECT_THAT(outcome.out, ContainsRegex("variance-over-n-minus-1 [ #+.]+ 12/12 +0/12 +12/12\n"));
  EXPECT_THAT(outcome.out, ContainsRegex("store-rounds-twice [ #+.]+ 6/6 +0/6 +0/6\n"));
  EXPECT_THAT(outcome.out, ContainsRegex("faults caught on every problem +2/2 +0/2 +1/2\n"));
}

TEST(Selftest, RefusesWhatItDoesNotKnow) {
  for (const std::string arguments : {"no-such-kernel", "--seeds=0", "--problems=x", "--dt=f32"}) {
    EXPECT_EQ(run_ulpgate("selftest " + arguments).status, 2) << arguments;
  }
}

}  // namespace
}  // namespace ulpgate::test
