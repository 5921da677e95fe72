#include "tests/python/python_test.hpp"

namespace ulpgate::test {
namespace {

class BatchInvariance : public PythonTest {
  void SetUp() override { require("numpy"); }

 protected:
  // In a batch, the kernel moves the rows that `chosen` picks by one ULP, which is within the
  // limit.
  Outcome run(const std::string& chosen, const std::string& arguments) const {
    folder_.write("k.py", R"(
import numpy as np
def reduce(node, src):
    sums = src.astype("f8").sum(1, keepdims=True).astype("f4")
    row = np.arange(len(src))[:, None]
    chosen = (len(src) > 1) & ()" +
                              chosen + R"()
    return np.where(chosen, np.nextafter(sums, np.float32(np.inf)), sums)
)");
    return run_ulpgate(
        "--backend=python:file=k.py --reduce --fill=uniform --require=batch-invariant " + arguments,
        folder_.path());
  }

  void expect_caught(const std::string& chosen, const std::string& arguments,
                     const std::string& words) const {
    const Outcome outcome = run(chosen, arguments);
    ASSERT_FALSE(outcome.results.empty()) << outcome;
    for (const Result& result : outcome.results) {
      EXPECT_EQ(result.status, Status::failed) << result.repro;
      EXPECT_THAT(result.detail, testing::HasSubstr(words));
    }
  }
};

TEST_F(BatchInvariance, SeesOneRowInTheMiddle) {
  expect_caught("row == 137", "300x64:300x1", "index 137 of axis 0, alone and in the batch");
}

TEST_F(BatchInvariance, SamplesALargeBatchWithoutAPeriod) {
  expect_caught("row % 100 == 37", "--seed=1..3 70000x32:70000x1", "37 of axis 0");
}

TEST_F(BatchInvariance, DrawsASmallBatchAgain) {
  expect_caught("src[:, :1] < 0.01", "--seed=1..3 16x64:16x1", "alone and in the batch");
}

TEST_F(BatchInvariance, PassesAKernelThatHasIt) {
  const Outcome outcome = run("row < 0", "16x64:16x1 300x64:300x1 70000x32:70000x1");
  EXPECT_EQ(outcome.count(Status::passed), 3) << outcome;
}

}  // namespace
}  // namespace ulpgate::test
