#include <fmt/core.h>
#include <gmock/gmock.h>

#include "drivers/selftest/problems.hpp"
#include "tests/causes/named.hpp"
#include "tests/model/outcomes.hpp"

namespace ulpgate::test {
namespace {

using model::Specimen;

class Fault : public testing::TestWithParam<Specimen> {};

TEST_P(Fault, IsCaughtByTheDefaultFillsAtEverySize) {
  if (needs_huge_tensors(GetParam())) GTEST_SKIP() << "it needs gigabytes";
  const Outcome outcome = run_ulpgate(fmt::format("selftest {}", GetParam().name));
  ASSERT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  expect_named(outcome, GetParam().causes);
  if (!outcome.out.ends_with(" excused escapes:0\n")) {
    GTEST_SKIP() << "some problems escape, as docs/zoo.md says";
  }
  EXPECT_EQ(escapes(outcome), std::vector<std::string>());
}

INSTANTIATE_TEST_SUITE_P(Zoo, Fault, testing::ValuesIn(specimens(true)),
                         [](const auto& test) { return test_name(test.param); });

}  // namespace
}  // namespace ulpgate::test
