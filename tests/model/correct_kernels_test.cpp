#include <fmt/core.h>
#include <gtest/gtest.h>

#include "cli/selftest/problems.hpp"
#include "tests/model/outcomes.hpp"

namespace ulpgate::test {
namespace {

class CorrectKernel : public testing::TestWithParam<model::Specimen> {};

TEST_P(CorrectKernel, PassesRandomProblemsAndTheSmallGraphs) {
  if (runs_only_when_named(GetParam())) GTEST_SKIP() << "it is too large";
  const Outcome outcome = run_ulpgate(fmt::format("selftest {}", GetParam().name));
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  EXPECT_GT(outcome.count(Status::passed), GetParam().is_fused() ? 20 : 100);
}

INSTANTIATE_TEST_SUITE_P(Zoo, CorrectKernel, testing::ValuesIn(specimens(false)),
                         [](const auto& test) { return test_name(test.param); });

}  // namespace
}  // namespace ulpgate::test
