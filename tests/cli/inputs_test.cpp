#include <gmock/gmock.h>

#include <regex>
#include <set>

#include "tests/support/command.hpp"
#include "tests/support/temp_dir.hpp"
#include "tests/vendors/vendor.hpp"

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

class ShippedInputs : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (!has_backend(GetParam())) GTEST_SKIP() << GetParam() << " is not built";
    if (GetParam().ends_with("avx2") && !cpu_has_avx2()) GTEST_SKIP() << "needs AVX2";
  }
};

TEST_P(ShippedInputs, SmokeChecksTheFiveMainDrivers) {
  const std::string known =
      GetParam() == "model" ? "" : " --known-failures=" + source_path("inputs/known/smoke");
  const Outcome outcome = run_ulpgate("--backend=" + GetParam() + " --batch=inputs/smoke" + known);
  EXPECT_EQ(outcome.status, 0) << outcome;
  // A sticky --fill that outlived its line would quietly replace the later drivers' own fills.
  EXPECT_TRUE(outcome.json.contains("--fill=exact-moments"));
  EXPECT_LE(std::ranges::count(outcome.out, '\n'), 40) << outcome;
  EXPECT_THAT(
      drivers_that_passed(outcome),
      testing::ElementsAre("--bnorm", "--lnorm", "--matmul", "--reduce", "--reshape-transpose"));
}

TEST(CiBatch, PassesOnTheModelAndChecksEveryDriver) {
  const Outcome outcome = run_ulpgate("--backend=model --batch=ci");
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(drivers_that_passed(outcome).size(), 11);
}

// The cap stands in for a CPU without AVX-512.
INSTANTIATE_TEST_SUITE_P(Backends, ShippedInputs,
                         testing::Values("onednn", "onednn:isa=avx2", "model"),
                         [](const auto& test) {
                           return std::regex_replace(test.param, std::regex("\\W"), "_");
                         });

}  // namespace
}  // namespace ulpgate::test
