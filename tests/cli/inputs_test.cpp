#include <gmock/gmock.h>

#include <set>

#include "tests/support/command.hpp"

namespace ulpgate::test {
namespace {

std::set<std::string> drivers_that_passed(const Outcome& outcome) {
  std::set<std::string> drivers;
  for (const Result& result : outcome.results) {
    if (result.status == Status::passed)
      drivers.insert(result.repro.substr(0, result.repro.find(' ')));
  }
  return drivers;
}

// The summary lists the failures, and all the results would be megabytes.
std::string ending(const Outcome& outcome) {
  return outcome.out.substr(outcome.out.size() - std::min<size_t>(outcome.out.size(), 6000)) +
         outcome.err;
}

class ShippedInputs : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (!has_backend(GetParam())) GTEST_SKIP() << GetParam() << " is not built";
  }
};

TEST_P(ShippedInputs, SmokeChecksTheFiveMainDrivers) {
  const Outcome outcome = run_ulpgate("--backend=" + GetParam() + " --batch=inputs/smoke");
  EXPECT_EQ(outcome.status, 0) << ending(outcome);
  // A sticky --fill that outlived its line would quietly replace the later drivers' own fills.
  EXPECT_THAT(outcome.out, testing::HasSubstr("--fill=exact-moments"));
  EXPECT_THAT(
      drivers_that_passed(outcome),
      testing::ElementsAre("--bnorm", "--lnorm", "--matmul", "--reduce", "--reshape-transpose"));
}

TEST(CiBatch, PassesOnTheModelAndChecksEveryDriver) {
  const Outcome outcome = run_ulpgate("--backend=model --batch=ci");
  EXPECT_EQ(outcome.status, 0) << ending(outcome);
  EXPECT_EQ(drivers_that_passed(outcome).size(), 11);
}

INSTANTIATE_TEST_SUITE_P(Backends, ShippedInputs, testing::Values("onednn", "model"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace ulpgate::test
