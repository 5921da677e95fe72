#include <fmt/core.h>

#include "tests/python/python_test.hpp"

// Errors that every limit admits, and data on which roundings are not independent.
namespace ulpgate::test {
namespace {

using testing::HasSubstr;

class Noise : public PythonTest {
  void SetUp() override { require("numpy ml_dtypes"); }

 protected:
  // `spoil` is a statement on y, the product.
  Outcome run_matmul(const std::string& spoil, const std::string& arguments) const {
    folder_.write("k.py", fmt::format(R"(
import numpy as np
def matmul(node, src, wei):
    y = src.astype("f8") @ wei
    {}
    return y.astype(node.dtype)
)",
                                      spoil));
    return run_ulpgate("--backend=python:file=k.py --matmul " + arguments, folder_.path());
  }
};

TEST_F(Noise, FailsOneRowThatIsWithinItsLimitAndNamesIt) {
  const std::string arguments = "--fill=normal 64x4096:4096x64";
  const Outcome right = run_matmul("pass", arguments);
  EXPECT_EQ(right.status, 0) << right;
  EXPECT_LT(right.results.at(0).outputs.at(0).noise_ratio.value(), 1);

  const Outcome spoiled = run_matmul("y[37] += 0.1", arguments);
  ASSERT_EQ(spoiled.count(Status::failed), 1) << spoiled;
  EXPECT_EQ(spoiled.results[0].outputs[0].where, "[37,:]");
  EXPECT_GT(spoiled.results[0].outputs[0].noise_ratio.value(), 10);
}

TEST_F(Noise, HoldsAKernelToNearestOnlyIfItsContractSaysSo) {
  const std::string run =
      "--backend=model:order=serial:acc-rounding=truncate --matmul --fill=normal ";
  EXPECT_EQ(run_ulpgate(run + "16x4096:4096x16").status, 0);
  EXPECT_EQ(run_ulpgate(run + "--contract=acc-rounding=nearest 16x4096:4096x16").status, 1);
}

TEST_F(Noise, PassesSerialSumsOfStructuredData) {
  folder_.write("make.py", R"(
import numpy as np
k, rng = np.arange(8192), np.random.default_rng(0)
rows = [np.sort(rng.normal(size=k.size)), np.sin(k / 1303), np.where(k < 4096, 1.1, -1.1), k * 0 + 0.1,
        rng.choice([0.1, 0.7], k.size), rng.choice([1.1, -0.7, -0.4], k.size), np.where(k % 2, 0.3, -0.3),
        np.where(k == 0, 1e7, 0.49), rng.normal(size=k.size) + 0.1 * np.sign(4096 - k), k / 7.0]
np.save("x.npy", np.repeat(rows, 2, 0).astype("f4"))
)");
  ASSERT_EQ(run_shell("\"${ULPGATE_PYTHON:-python3}\" make.py", folder_.path()).status, 0);
  for (const std::string kernel :
       {"--backend=model:order=serial:acc-rounding=truncate",
        "--backend=model:order=serial,model --contract=acc-rounding=nearest"}) {
    for (const std::string problem : {"--reduce --alg=sum,mean 20x8192:20x1",
                                      "--lnorm --flags=,M 20x8192", "--softmax --axis=1 20x8192",
                                      "--matmul --fill=constant,uniform,normal 20x8192:8192x32"}) {
      const Outcome outcome =
          run_ulpgate(fmt::format("{} --load=src=x.npy {}", kernel, problem), folder_.path());
      EXPECT_EQ(outcome.status, 0) << outcome;
    }
  }
}

// The tighter limit of `exact-sum` is found in the values.
TEST_F(Noise, TheSameBytesGetTheSameVerdictFromAFile) {
  const std::string run = "--backend=model:variance=one-pass --lnorm ";
  const Outcome filled = run_ulpgate(run + "--fill=exact-sum --dump=d 8x2048", folder_.path());
  ASSERT_EQ(filled.count(Status::failed), 1) << filled;
  const Outcome loaded = run_ulpgate(
      fmt::format("{}--load=src={}/inputs/src.npy 8x2048", run, filled.results[0].dumped),
      folder_.path());
  ASSERT_EQ(loaded.count(Status::failed), 1) << loaded;
  EXPECT_EQ(loaded.results[0].outputs[0].wrong, filled.results[0].outputs[0].wrong);
  EXPECT_EQ(loaded.results[0].outputs[0].limit_ratio, filled.results[0].outputs[0].limit_ratio);
}

TEST_F(Noise, AStaleResultNamesTheInputThatChanged) {
  const Outcome outcome = run_matmul("y = globals().setdefault(str(hash(src.tobytes())), y)",
                                     "--fill=repeat 8x64:64x8");
  EXPECT_EQ(outcome.results.at(0).cause, "stale-result") << outcome;
  EXPECT_THAT(outcome.results.at(0).detail, HasSubstr("though wei had changed"));
}

TEST_F(Noise, AWrongOutputKeepsItsFiguresThoughTheBackendFailsOnAPart) {
  folder_.write("k.py", R"(
import numpy as np
def graph(graph, inputs):
    if len(graph.nodes) == 1:
        raise NotImplementedError
    return {"context": np.zeros_like(inputs["q"] + inputs["v"])}
)");
  const Outcome outcome = run_ulpgate(
      "--backend=k.py --graph --fill=balanced --case=attention_small.json", folder_.path());
  ASSERT_EQ(outcome.count(Status::failed), 1) << outcome;
  EXPECT_GT(outcome.results[0].outputs.at(0).wrong, 0) << outcome;
}

TEST_F(Noise, AWrongOutputStandsThoughTheBackendDeclinesTheNextCall) {
  const Outcome outcome = run_matmul(R"(n = globals()["n"] = globals().get("n", 0) + 1
    if n > 2:
        raise NotImplementedError
    y = y * n)",
                                     "--fill=repeat 8x64:64x8");
  EXPECT_EQ(outcome.count(Status::failed), 1) << outcome;
}

}  // namespace
}  // namespace ulpgate::test
