#include <fmt/core.h>

#include "tests/python/python_test.hpp"

// Faults that show only where nodes run together, at places where correct kernels differ too.
namespace ulpgate::test {
namespace {

class FusedFault : public PythonTest {
  void SetUp() override { require("numpy ml_dtypes"); }

 protected:
  // `spoil` is an expression in y, the result of a graph with at least `least_nodes`.
  Outcome run(const std::string& spoil, const std::string& arguments, int least_nodes = 2) const {
    folder_.write("k.py", fmt::format(R"(
import numpy as np
np.seterr(all="ignore")
def step(node, src, wei=None, src1=None, scale=None):
    x, alg = src.astype("f8"), node.attrs.get("alg")
    if node.op == "matmul":
        return x @ wei
    if node.op == "reduce":
        return getattr(x, alg)(node.attrs["axes"], keepdims=True)
    if node.op == "quantize":
        return np.clip(x / scale, -448, 448)
    if node.op == "dequantize":
        return x * scale
    if alg == "div":
        return x / src1
    if alg == "relu":
        return x * (x > 0)
    if alg == "linear":
        return x * node.attrs["alpha"]
    if alg == "pow":
        return 1 / np.sqrt(x) if node.attrs["beta"] == -0.5 else x ** node.attrs["beta"]
    return getattr(np, alg)(x)
def graph(graph, inputs):
    values = dict(inputs)
    for node in graph.nodes:
        y = step(node, **{{role: values[tensor.name] for role, tensor in node.inputs.items()}})
        values[node.outputs["dst"].name] = y = y.astype(node.outputs["dst"].dtype)
    if len(graph.nodes) >= {}:
        values[node.outputs["dst"].name] = {}
    return {{name: values[name] for name in graph.outputs}}
)",
                                      least_nodes, spoil));
    return run_ulpgate("--backend=python:file=k.py " + arguments, folder_.path());
  }
};

// Some product is near enough to zero for a legal kernel to take the log of 0.
TEST_F(FusedFault, IsNotExcusedByAPoleThatTheNodesDoNotReach) {
  folder_.write("g.json", R"({"ulpgate_graph": 1,
    "inputs": {"x": {"shape": [512, 256]}, "w": {"shape": [256, 512]}},
    "ops": [{"name": "a", "op": "matmul", "inputs": {"src": "x", "wei": "w"}},
            {"name": "b", "op": "eltwise", "inputs": {"src": "a"}, "attrs": {"alg": "abs"}},
            {"name": "c", "op": "eltwise", "inputs": {"src": "b"}, "attrs": {"alg": "log"}},
            {"name": "y", "op": "reduce", "inputs": {"src": "c"}, "attrs": {"alg": "mean", "axes": [1]}}]})");
  const std::string arguments = "--graph --fill=balanced --case=g.json";
  EXPECT_EQ(run("y", arguments).status, 0);
  for (const std::string spoil : {"y * 2", "y * np.nan"})
    EXPECT_EQ(run(spoil, arguments).count(Status::failed), 1) << spoil;
}

TEST_F(FusedFault, AComputedZeroGivesEitherInfinityAndNothingElse) {
  const std::string arguments = "--matmul --fill=witness --attr-post-ops=pow:1:-1 8x32:32x16";
  EXPECT_EQ(run("y", arguments).status, 0);
  EXPECT_EQ(run("np.where(np.isinf(y), -y, y)", arguments).status, 0);
  EXPECT_EQ(run("np.where(np.isinf(y), 0, y)", arguments).count(Status::failed), 1);
}

TEST_F(FusedFault, ANegativeRootOfMinusZeroIsEitherInfinity) {
  EXPECT_EQ(run("y", "--eltwise --alg=pow --alpha=1 --beta=-0.5 --fill=specials 8x33").status, 0);
  const std::string arguments =
      "--matmul --fill=witness --attr-post-ops=relu+pow:1:-0.5 8x32:32x16";
  EXPECT_EQ(run("y", arguments).status, 0);
  EXPECT_EQ(run("np.where(np.isinf(y), 0, y)", arguments).count(Status::failed), 1);
}

// Each row's largest code is 448, the end of e4m3.
TEST_F(FusedFault, ShowsBehindAScaleThatComesFromTheMaximum) {
  folder_.write("g.json", R"({"ulpgate_graph": 1,
    "inputs": {"x": {"shape": [64, 128]}, "w": {"shape": [128, 64]}},
    "ops": [{"name": "a", "op": "eltwise", "inputs": {"src": "x"}, "attrs": {"alg": "abs"}},
            {"name": "m", "op": "reduce", "inputs": {"src": "a"}, "attrs": {"alg": "max", "axes": [1]}},
            {"name": "s", "op": "eltwise", "inputs": {"src": "m"}, "attrs": {"alg": "linear", "alpha": 0.002232142857}},
            {"name": "q", "op": "quantize", "inputs": {"src": "x", "scale": "s"}, "type": "f8_e4m3"},
            {"name": "d", "op": "dequantize", "inputs": {"src": "q", "scale": "s"}},
            {"name": "y", "op": "matmul", "inputs": {"src": "d", "wei": "w"}}]})");
  const std::string arguments = "--graph --fill=balanced --case=g.json";
  EXPECT_EQ(run("y", arguments, 6).count(Status::passed), 1);
  for (const std::string spoil : {"y * 0", "y * 1.1"})
    EXPECT_EQ(run(spoil, arguments, 6).count(Status::failed), 1) << spoil;
}

// In many draws a divisor is so near zero that the replay errs by more than the signal.
TEST_F(FusedFault, IsNotClearedByADrawThatZerosWouldPass) {
  folder_.write("g.json", R"({"ulpgate_graph": 1,
    "inputs": {"x": {"shape": [256, 128]}, "w": {"shape": [128, 256]}, "u": {"shape": [128, 256]}},
    "ops": [{"name": "a", "op": "matmul", "inputs": {"src": "x", "wei": "w"}},
            {"name": "b", "op": "matmul", "inputs": {"src": "x", "wei": "u"}},
            {"name": "c", "op": "binary", "inputs": {"src": "a", "src1": "b"}, "attrs": {"alg": "div"}},
            {"name": "y", "op": "reduce", "inputs": {"src": "c"}, "attrs": {"alg": "mean", "axes": [1]}}]})");
  for (const std::string seed : {"1", "2", "4"}) {
    const std::string arguments = "--graph --fill=balanced --seed=" + seed + " --case=g.json";
    EXPECT_EQ(run("y", arguments, 4).count(Status::passed), 1) << seed;
    EXPECT_EQ(run("y * 0", arguments, 4).status, 1) << seed;
  }
}

// An f16 edge would reach the pole too, but doubles nothing.
TEST_F(FusedFault, IsNoNarrowEdgeJustBecauseBothReachAPole) {
  folder_.write("g.json", R"({"ulpgate_graph": 1,
    "inputs": {"x": {"shape": [512, 8]}},
    "ops": [{"name": "a", "op": "eltwise", "inputs": {"src": "x"}, "attrs": {"alg": "pow", "beta": 4}},
            {"name": "b", "op": "eltwise", "inputs": {"src": "a"}, "attrs": {"alg": "log"}},
            {"name": "y", "op": "reduce", "inputs": {"src": "b"}, "attrs": {"alg": "mean", "axes": [1]}}]})");
  const std::string arguments = "--graph --fill=normal --case=g.json";
  const std::string narrow = "np.log(values['a'].astype('f2').astype('f4')).mean(1, keepdims=True)";
  const Outcome cast = run(narrow, arguments, 3);
  EXPECT_EQ(cast.results.at(0).cause, "narrow-intermediate") << cast;
  const Outcome doubled = run("2 * " + narrow, arguments, 3);
  EXPECT_EQ(doubled.count(Status::failed), 1);
  EXPECT_NE(doubled.results.at(0).cause, "narrow-intermediate");
}

}  // namespace
}  // namespace ulpgate::test
