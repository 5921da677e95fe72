#include <fmt/core.h>

#include "tests/python/python_test.hpp"

namespace ulpgate::test {
namespace {

// A matmul that starts its serial f32 sum from what the next node adds, as addmm does.
class Addend : public PythonTest {
  void SetUp() override { require("numpy"); }

 protected:
  Outcome run(const std::string& settings, const std::string& arguments) const {
    folder_.write("k.py", R"(
import numpy as np
def configure(first="0", acc="f4"):
    global FIRST, ACC
    FIRST, ACC = int(first), acc
def graph(graph, inputs):
    if [node.op for node in graph.nodes[-2:]] != ["matmul", "binary"]:
        raise NotImplementedError
    values = dict(inputs)
    for node in graph.nodes[:-2]:
        values[node.outputs["dst"].name] = np.abs(values[node.inputs["src"].name])
    product, add = graph.nodes[-2:]
    src, wei = (values[product.inputs[role].name] for role in ("src", "wei"))
    (total,) = (values[t.name] for t in add.inputs.values() if t.name in values)
    for k in range(FIRST, len(wei)):
        total = (total + src[:, k, None].astype("f8") * wei[k]).astype(ACC)
    return {add.outputs["dst"].name: total.astype("f4")}
)");
    return run_ulpgate(fmt::format("--backend=python:file=k.py{} {}", settings, arguments),
                       folder_.path());
  }
};

TEST_F(Addend, MayBeWhereTheSumStarts) {
  const Outcome outcome = run("",
                              "--contract=acc-rounding=nearest --matmul "
                              "--attr-post-ops=add:f32:per_oc,add:f32:per_tensor 9x300:300x17");
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_GT(outcome.count(Status::passed), 15);
}

TEST_F(Addend, MayBeSoInADeepGraphWhereItOutweighsTheProducts) {
  folder_.write("g.json", R"({"ulpgate_graph": 1,
    "inputs": {"x": {"shape": [16, 2048], "fill": "normal"}, "w": {"shape": [2048, 32], "fill": "normal"},
               "stream": {"shape": [16, 32], "fill": "normal:std=1e7"}},
    "ops": [{"name": "a", "op": "eltwise", "inputs": {"src": "x"}, "attrs": {"alg": "abs"}},
            {"name": "b", "op": "matmul", "inputs": {"src": "a", "wei": "w"}},
            {"name": "y", "op": "binary", "inputs": {"src": "stream", "src1": "b"}, "attrs": {"alg": "add"}}]})");
  const Outcome outcome = run("", "--graph --fill=balanced --case=g.json");
  EXPECT_EQ(outcome.count(Status::passed), 1) << outcome;
}

TEST_F(Addend, HidesNeitherALostTermNorANarrowSumFromTheWitness) {
  for (const std::string fault : {":first=1", ":acc=f2"}) {
    const Outcome outcome =
        run(fault, "--matmul --fill=witness --attr-post-ops=add:f32:per_tensor 9x300:300x17");
    EXPECT_EQ(outcome.count(Status::failed), 1) << outcome;
  }
}

}  // namespace
}  // namespace ulpgate::test
