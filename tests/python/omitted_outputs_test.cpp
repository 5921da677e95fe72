#include "tests/python/python_test.hpp"

namespace ulpgate::test {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;

class OmittedOutputs : public PythonTest {
  void SetUp() override { require("numpy"); }

 protected:
  // A layer norm that omits `roles`, and adds `error` to its mean.
  Outcome run(const std::string& roles, const std::string& arguments,
              const std::string& error = "0") const {
    folder_.write("k.py", "ROLES, ERROR = " + roles + ", " + error + R"(
import numpy as np
def omits(node): return ROLES
def eltwise(node, src): return abs(src)
def lnorm(node, src):
    x = src.astype("f8")
    mean, var = x.mean(1), x.var(1)
    dst = (x - mean[:, None]) / np.sqrt(var[:, None] + node.attrs["eps"])
    results = {"dst": dst, "mean": mean + ERROR, "var": var}
    return {role: value.astype("f4") for role, value in results.items() if role not in ROLES}
)");
    return run_ulpgate("--backend=python:file=k.py " + arguments, folder_.path());
  }

  // A norm with both statistics as outputs, and a node that reads one of its results.
  std::string graph_that_reads(const std::string& tensor) const {
    folder_.write("g.json", R"({"ulpgate_graph": 1, "inputs": {"x": {"shape": [8, 33]}},
      "outputs": ["m", "v"],
      "ops": [{"name": "y", "op": "lnorm", "inputs": {"src": "x"},
               "outputs": {"mean": {"name": "m"}, "var": {"name": "v"}}},
              {"name": "z", "op": "eltwise", "attrs": {"alg": "abs"}, "inputs": {"src": ")" +
                                tensor + R"("}}]})");
    return "--graph --fill=balanced --case=g.json";
  }
};

auto named(const char* name) { return Field(&OutputResult::name, name); }

TEST_F(OmittedOutputs, AreNamedAndHaveNoFigures) {
  const Outcome outcome = run("['mean']", "--lnorm --inplace=false,true --fill=varied,normal 8x33");
  ASSERT_EQ(outcome.count(Status::passed), 4) << outcome;
  for (const Result& result : outcome.results) {
    EXPECT_THAT(result.outputs, ElementsAre(named("dst"), named("var")));
    EXPECT_EQ(result.detail, "not judged, since the backend does not compute it: mean");
  }
}

TEST_F(OmittedOutputs, LeaveTheOthersJudged) {
  const Outcome outcome = run("['var']", "--lnorm --fill=varied 8x33", "1");
  ASSERT_EQ(outcome.count(Status::failed), 1) << outcome;
  EXPECT_THAT(outcome.results[0].detail, HasSubstr("does not compute it: var"));
}

TEST_F(OmittedOutputs, SkipTheCaseIfDstIsOne) {
  const Outcome outcome = run("['dst']", "--lnorm --fill=varied 8x33");
  ASSERT_EQ(outcome.count(Status::skipped), 1) << outcome;
  EXPECT_EQ(outcome.results[0].detail, "the backend does not compute dst");
}

TEST_F(OmittedOutputs, DoNotMeetARequirement) {
  const Outcome outcome = run("['var']", "--lnorm --fill=exact-moments --require=exact:var 8x33");
  EXPECT_EQ(outcome.count(Status::mistrusted), 1) << outcome;
}

TEST_F(OmittedOutputs, AreDroppedFromAGraphThatRunsOpByOp) {
  const Outcome outcome = run("['var']", graph_that_reads("y"));
  ASSERT_EQ(outcome.count(Status::passed), 1) << outcome;
  EXPECT_THAT(outcome.results[0].outputs, ElementsAre(named("z"), named("m")));
}

TEST_F(OmittedOutputs, SkipAGraphThatReadsOne) {
  const Outcome outcome = run("['var']", graph_that_reads("v"));
  ASSERT_EQ(outcome.count(Status::skipped), 1) << outcome;
  EXPECT_EQ(outcome.results[0].detail, "the backend does not compute v");
}

}  // namespace
}  // namespace ulpgate::test
