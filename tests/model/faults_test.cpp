#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <map>

#include "backends/model/zoo_escapes.hpp"
#include "cli/selftest/problems.hpp"
#include "tests/causes/named.hpp"
#include "tests/model/outcomes.hpp"

namespace ulpgate::test {
namespace {

using model::Specimen;

class Fault : public testing::TestWithParam<Specimen> {};

TEST_P(Fault, IsCaughtByTheDefaultFillsAtEverySize) {
  if (runs_only_when_named(GetParam())) GTEST_SKIP() << "it is too large";
  const Outcome outcome = run_ulpgate(fmt::format("selftest {}", GetParam().name));
  if (GetParam().is_fused()) {
    for (const Result& result : outcome.results) {
      for (const auto& node : result.nodes)
        EXPECT_FALSE(node.failed) << node.name << " fails alone: " << result.repro;
    }
  }
  ASSERT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  expect_named(outcome, GetParam().causes);
  for (const std::string& problem : escapes(outcome)) {
    EXPECT_TRUE(std::ranges::any_of(model::known_escapes, [&](const model::Escape& escape) {
      return escape.fault == GetParam().name && problem.ends_with(escape.size);
    })) << problem;
  }
}

// An integer mean cannot show the harness which term it lost, so the zoo has no cause to ask for.
TEST(OneLostTerm, FailsAnIntegerMeanOfAnyLength) {
  const Outcome outcome = run_ulpgate(
      "--backend=model:fault=one-term-lost --reduce --alg=mean --sdt=u8,s8 --ddt=u8,s8 "
      "3x12:3x1 67x2052:67x1 5x20003:5x1");
  ASSERT_GE(outcome.results.size(), 12) << outcome;
  EXPECT_THAT(escapes(outcome), testing::IsEmpty());
}

// The zoo's own problems of these lengths run only when named.
TEST(OneLostTerm, FailsLongFusedKernelsUnderTheirComb) {
  for (const char* run :
       {"attention-one-key-lost --dt=f16 --fill=steered:fill=comb:node=weights "
        "--in-shapes=q:8x1x8+k:1x8x32768+v:1x32768x8 --case=cases/zoo/decode.json",
        "loss-one-term-lost --fill=steered:fill=comb:node=log_p --case=cases/zoo/long_loss.json"}) {
    const Outcome outcome = run_ulpgate(fmt::format("--graph --backend=model:fault={}", run));
    EXPECT_EQ(outcome.count(Status::failed), 1) << outcome;
  }
}

// For each default fill, the largest error of a kernel on a problem.
std::map<std::string, double> errors_by_fill(const Specimen& kernel, const Words& problem) {
  std::map<std::string, double> errors;
  const Outcome outcome =
      run_ulpgate(fmt::format("--backend={} {}", backend_of(kernel), quote_words(problem)));
  for (const Result& result : outcome.results) {
    if (result.status != Status::passed) continue;
    errors[result.repro.substr(result.repro.find("--fill="))] = result.outputs.at(0).max_rel;
  }
  return errors;
}

TEST(Escapes, AreAllAtSizesWhereACorrectKernelErrsAsMuch) {
  for (const auto& [name, size, peers] : model::known_escapes) {
    const auto specimen = [](std::string_view wanted) {
      return *std::ranges::find(model::zoo, wanted, &Specimen::name);
    };
    size_t compared = 0;
    for (const Words& problem : fault_problems(specimen(name), 1)) {
      if (problem.back() != size) continue;
      std::map<std::string, double> legal;
      for (const std::string& peer : split(peers, ' ')) {
        ASSERT_FALSE(specimen(peer).is_faulty());
        for (const auto& [fill, error] : errors_by_fill(specimen(peer), problem))
          legal[fill] = std::max(legal[fill], error);
      }
      const auto faulty = errors_by_fill(specimen(name), problem);
      EXPECT_EQ(faulty.size(), legal.size()) << name << " is caught, so drop its row";
      for (const auto& [fill, error] : faulty) EXPECT_GE(legal[fill], error) << name << " " << fill;
      compared += faulty.size();
    }
    EXPECT_GT(compared, 0) << name;
  }
}

INSTANTIATE_TEST_SUITE_P(Zoo, Fault, testing::ValuesIn(specimens(true)),
                         [](const auto& test) { return test_name(test.param); });

}  // namespace
}  // namespace ulpgate::test
