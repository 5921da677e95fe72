#include "tests/python/python_test.hpp"

// Faults that show only where nodes run together, at places where correct kernels differ too.
namespace ulpgate::test {
namespace {

class FusedFault : public PythonTest {
  void SetUp() override { require("numpy ml_dtypes"); }

 protected:
  // `spoil` is an expression in y, the result of a graph of several nodes.
  Outcome run(const std::string& spoil, const std::string& arguments) const {
    folder_.write("k.py", R"(
import numpy as np
np.seterr(all="ignore")
def step(node, src, wei=None):
    x, alg = src.astype("f8"), node.attrs.get("alg")
    if node.op == "matmul":
        return x @ wei
    if node.op == "reduce":
        return x.mean(node.attrs["axes"], keepdims=True)
    return x ** node.attrs["beta"] if alg == "pow" else getattr(np, alg)(x)
def graph(graph, inputs):
    values = dict(inputs)
    for node in graph.nodes:
        y = step(node, **{role: values[tensor.name] for role, tensor in node.inputs.items()})
        values[node.outputs["dst"].name] = y = y.astype("f4")
    return {node.outputs["dst"].name: y if len(graph.nodes) == 1 else )" +
                              spoil + "}\n");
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

}  // namespace
}  // namespace ulpgate::test
