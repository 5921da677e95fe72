#include <gmock/gmock.h>

#include "tests/support/command.hpp"
#include "tests/support/temp_dir.hpp"

namespace ulpgate::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string graph_case(const std::string& name) {
  return " --graph --case=" + source_path("cases/" + name + ".json");
}

TEST(GraphVerdict, ATruncatingStoreDriftsDownTheChain) {
  const Outcome outcome = run_ulpgate("--backend=model:store=truncate --fill=balanced" +
                                      graph_case("norm_chain_small"));
  ASSERT_EQ(outcome.count(Status::failed), 1) << outcome;
  const Result& result = outcome.results.front();
  EXPECT_THAT(result.detail, HasSubstr("end to end"));
  ASSERT_GE(result.nodes.size(), 144);
  EXPECT_GT(result.nodes[71].accumulated_error, 4 * result.nodes[3].accumulated_error);
  EXPECT_GT(result.nodes.back().accumulated_error, 1.5 * result.nodes[71].accumulated_error);
  EXPECT_GT(result.nodes.back().accumulated_error, 4 * result.nodes.back().replay_error);
}

TEST(GraphVerdict, BlamesTheReshapeAndSavesAReproThatFails) {
  const TempDir folder;
  const Outcome outcome = run_ulpgate("--backend=model:fault=reshape-ignores-padding --fill=index" +
                                          graph_case("reshape_transpose"),
                                      folder.path());
  ASSERT_EQ(outcome.count(Status::failed), 1) << outcome;
  EXPECT_THAT(outcome.results.front().blamed, ElementsAre("split"));
  EXPECT_EQ(run_ulpgate(outcome.results.front().blamed_repro, folder.path()).status, 1);
}

// One more rounding to bf16 is lost in the RMS of the whole, and no node shows it alone.
TEST(GraphVerdict, FindsANarrowIntermediateInAFusedPair) {
  const Outcome outcome = run_ulpgate(
      "--backend=model:fault=cast-before-activation --fill=nodes --graph --dt=bf16 --case=" +
      source_path("cases/gated_mlp_small.json"));
  ASSERT_EQ(outcome.count(Status::failed), 1) << outcome;
  EXPECT_THAT(outcome.results.front().blamed, ElementsAre("gate", "act"));
}

Outcome run_graph(const std::string& options, const std::string& inputs, const std::string& ops) {
  const TempDir folder;
  folder.write("g.json",
               R"({"ulpgate_graph": 1, "inputs": {)" + inputs + R"(}, "ops": [)" + ops + "]}");
  return run_ulpgate("--graph " + options + " --case=g.json", folder.path());
}

TEST(GraphVerdict, NodesThatDifferOnlyInPlacementAreEachRun) {
  const Outcome outcome =
      run_graph("--backend=model:fault=clears-dst-first --fill=nodes",
                R"("p": {"shape": [8, 64]}, "q": {"shape": [8, 64], "stored_in": "b"})",
                R"({"name": "a", "op": "softmax", "inputs": {"src": "p"}},
         {"name": "b", "op": "softmax", "inputs": {"src": "q"}})");
  EXPECT_EQ(outcome.results.at(0).cause, "in-place") << outcome;
}

TEST(GraphVerdict, ABrokenPropertyOutweighsOneThatCannotBeTested) {
  for (const std::string list : {"exact,batch-invariant", "batch-invariant,exact"}) {
    const Outcome outcome =
        run_graph("--backend=model --fill=normal --require=" + list, R"("x": {"shape": [70, 70]})",
                  R"({"name": "a", "op": "matmul", "inputs": {"src": "x", "wei": "x"}})");
    EXPECT_EQ(outcome.results.at(0).cause, "not-exact") << outcome;
  }
}

TEST(GraphVerdict, AFillIsExactOnlyForTheNodeThatItWasMadeFor) {
  const Outcome outcome =
      run_graph("--backend=model:order=serial:acc-rounding=truncate --fill=exact-sum",
                R"("x": {"shape": [16, 1024]})",
                R"({"name": "a", "op": "lnorm", "inputs": {"src": "x"}},
         {"name": "b", "op": "lnorm", "inputs": {"src": "x"}, "attrs": {"axis": 0}})");
  EXPECT_EQ(outcome.status, 0) << outcome;
}

TEST(GraphVerdict, UnusualChainsPassACorrectKernel) {
  const std::string power =
      R"({"name": "e", "op": "eltwise", "inputs": {"src": "s"}, "attrs": {"alg": "exp"}, "type": "bf16"},)";
  const std::string chains[] = {
      R"({"name": "q", "op": "quantize", "inputs": {"src": "x", "scale": "s"}, "type": "s8"},
         {"name": "y", "op": "dequantize", "inputs": {"src": "q", "scale": "s"}})",
      R"({"name": "q", "op": "reorder", "inputs": {"src": "x"}, "type": "f8_e4m3"},
         {"name": "y", "op": "binary", "inputs": {"src": "s", "src1": "q"}, "attrs": {"alg": "add"}})",
      power + R"({"name": "y", "op": "quantize", "inputs": {"src": "x", "scale": "e"}})",
      power + R"({"name": "y", "op": "dequantize", "inputs": {"src": "x", "zero_point": "e"}})",
      power + R"({"name": "y", "op": "softmax", "inputs": {"src": "x"},
                  "attrs": {"alg": "logsoftmax", "inf_as_zero": true}})"};
  for (const std::string& ops : chains) {
    const Outcome outcome =
        run_graph("--backend=model", R"("x": {"shape": [8, 64]}, "s": {"shape": [8, 64]})", ops);
    EXPECT_EQ(outcome.status, 0) << ops << outcome;
  }
}

TEST(GraphVerdict, AJumpOrAPolePassesACorrectKernel) {
  const std::string chains[] = {
      R"({"name": "a", "op": "eltwise", "inputs": {"src": "x"}, "attrs": {"alg": "linear"}},
         {"name": "b", "op": "softmax", "inputs": {"src": "a"}},
         {"name": "y", "op": "binary", "inputs": {"src": "b", "src1": "b"}, "attrs": {"alg": "div"}})",
      R"({"name": "a", "op": "binary", "inputs": {"src": "x", "src1": "x"}, "attrs": {"alg": "div"}, "type": "f16"},
         {"name": "b", "op": "transpose", "inputs": {"src": "a"}, "attrs": {"perm": [1, 0]}, "type": "f16"},
         {"name": "y", "op": "matmul", "inputs": {"src": "b", "wei": "x"}})"};
  for (const std::string& ops : chains) {
    const Outcome outcome = run_graph(
        "--backend=model:fuse=true:div=reciprocal:flush=f32:order=serial:acc-rounding=truncate",
        R"("x": {"shape": [32, 32], "type": "f16"})", ops);
    EXPECT_EQ(outcome.status, 0) << ops << outcome;
  }
}

TEST(GraphVerdict, AZeroPointMayServeAsCodesToo) {
  for (const std::string ops :
       {R"({"name": "a", "op": "dequantize", "inputs": {"src": "x", "zero_point": "y"}},
           {"name": "b", "op": "dequantize", "inputs": {"src": "y", "zero_point": "z"}})",
        R"({"name": "a", "op": "dequantize", "inputs": {"src": "x", "zero_point": "x"}},
           {"name": "b", "op": "binary", "inputs": {"src": "x", "src1": "y"}, "attrs": {"alg": "mul"}},
           {"name": "c", "op": "binary", "inputs": {"src": "b", "src1": "z"}, "attrs": {"alg": "mul"}})"}) {
    // The second run finds the first one's values in memory.
    const Outcome outcome = run_graph(
        "--backend=model --fill=normal,balanced,normal",
        R"("x": {"shape": [16, 32]}, "y": {"shape": [16, 32]}, "z": {"shape": [16, 32]})", ops);
    ASSERT_EQ(outcome.count(Status::passed), 3) << ops << outcome;
    EXPECT_EQ(outcome.results[0].outputs.back().max_abs, outcome.results[2].outputs.back().max_abs)
        << ops;
  }
}

// The first fp8 edge errs by more than the whole range of the second.
TEST(GraphVerdict, WhatStaysInRangeByLuckIsNotOwed) {
  const Outcome outcome = run_graph(
      "--backend=model:fp8-overflow=nonfinite:fuse=true --dt=f16 --fill=near-overflow",
      R"("x": {"shape": [64, 128]}, "w": {"shape": [128, 256]}, "v": {"shape": [256, 256]},
         "s": {"shape": [1], "type": "f32", "fill": "constant:value=3.5e-5"})",
      R"({"name": "a", "op": "matmul", "inputs": {"src": "x", "wei": "w"}},
         {"name": "b", "op": "eltwise", "inputs": {"src": "a"}, "attrs": {"alg": "abs"}},
         {"name": "c", "op": "reduce", "inputs": {"src": "b"}, "attrs": {"alg": "max", "axes": [1]}},
         {"name": "d", "op": "eltwise", "inputs": {"src": "c"}, "attrs": {"alg": "linear", "alpha": 1.75e-5}, "type": "f32"},
         {"name": "e", "op": "quantize", "inputs": {"src": "a", "scale": "d"}, "type": "f8_e5m2"},
         {"name": "f", "op": "dequantize", "inputs": {"src": "e", "scale": "d"}},
         {"name": "g", "op": "matmul", "inputs": {"src": "f", "wei": "v"}},
         {"name": "h", "op": "quantize", "inputs": {"src": "g", "scale": "s"}, "type": "f8_e5m2"},
         {"name": "y", "op": "dequantize", "inputs": {"src": "h", "scale": "s"}})");
  EXPECT_EQ(outcome.results.at(0).cause, "unconstrained") << outcome;
}

// Any one draw of such a scalar may have a tiny yardstick.
TEST(GraphVerdict, AScalarThatIsOnlyRoundingErrorIsNoFailure) {
  const Outcome outcome =
      run_graph("--backend=model:fuse=true --dt=bf16 --fill=balanced",
                R"("x": {"shape": [1, 64]}, "w": {"shape": [64, 64]})",
                R"({"name": "a", "op": "matmul", "inputs": {"src": "x", "wei": "w"}},
         {"name": "b", "op": "quantize", "inputs": {"src": "a"}, "type": "f8_e4m3"},
         {"name": "c", "op": "dequantize", "inputs": {"src": "b"}},
         {"name": "d", "op": "binary", "inputs": {"src": "a", "src1": "c"}, "attrs": {"alg": "sub"}},
         {"name": "y", "op": "reduce", "inputs": {"src": "d"}, "attrs": {"alg": "mean", "axes": [1]}})");
  EXPECT_EQ(outcome.results.at(0).cause, "unconstrained") << outcome;
}

TEST(GraphVerdict, CodesMayOverflowBeforeTheirScaleBringsThemBack) {
  const Outcome outcome = run_ulpgate(
      "--backend=model --matmul --dt=bf16:s8:bf16 --attr-scales=wei:per_oc --fill=exponents "
      "4x64:64x32");
  EXPECT_EQ(outcome.count(Status::failed), 0) << outcome;
  EXPECT_EQ(outcome.results.size(), 1) << outcome;
}

TEST(GraphVerdict, AGradientMayOverflowInsideItsBracket) {
  const Outcome outcome = run_graph(
      "--backend=model --fill=near-overflow",
      R"("x": {"shape": [3, 4]}, "dy": {"shape": [3, 4]}, "m": {"shape": [3]}, "v": {"shape": [3]})",
      R"({"name": "a", "op": "reorder", "inputs": {"src": "x"}},
         {"name": "b", "op": "lnorm_bwd", "inputs": {"src": "a", "diff_dst": "dy", "mean": "m", "var": "v"}})");
  EXPECT_EQ(outcome.count(Status::failed), 0) << outcome;
  EXPECT_EQ(outcome.results.size(), 1) << outcome;
}

TEST(GraphVerdict, AnAttributeThatMeansNothingIsNotBlamedOnTheKernel) {
  for (const std::string op :
       {R"("op": "eltwise", "inputs": {"src": "x"}, "attrs": {"alg": "tanh", "as_flag": true})",
        R"("op": "reorder", "inputs": {"src": "x"}, "attrs": {"runtime": [0, 1]})"}) {
    const Outcome outcome =
        run_graph("--backend=model", R"("x": {"shape": [4, 4]})", R"({"name": "y", )" + op + "}");
    EXPECT_EQ(outcome.status, 2) << outcome;
    EXPECT_THAT(outcome.err, testing::ContainsRegex("as_flag is for|'runtime'"));
  }
}

TEST(GraphVerdict, NodesIsSkippedWhereTheGraphIs) {
  if (!has_backend("blas")) GTEST_SKIP();
  const Outcome outcome =
      run_ulpgate("--backend=blas:lib=openblas" + graph_case("attention_small"));
  EXPECT_EQ(outcome.status, 3) << outcome;
}

TEST(GraphVerdict, APropertyThatCannotBeTestedDoesNotPass) {
  const Outcome outcome =
      run_ulpgate("--backend=model --require=batch-invariant" + graph_case("decoder_block_small"));
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_EQ(outcome.results.at(0).cause, "untestable");
}

TEST(GraphVerdict, ChanceDoesNotFailAnIllConditionedGraph) {
  const TempDir folder;
  folder.write("quotient.json", R"({"ulpgate_graph": 1,
    "inputs": {"x": {"shape": [8, 64]}, "v": {"shape": [64, 64]}, "w": {"shape": [64, 64]}},
    "ops": [{"name": "a", "op": "matmul", "inputs": {"src": "x", "wei": "v"}},
            {"name": "b", "op": "matmul", "inputs": {"src": "x", "wei": "w"}},
            {"name": "y", "op": "binary", "inputs": {"src": "a", "src1": "b"}, "attrs": {"alg": "div"}}]})");
  const std::string cases =
      " --graph --dt=f32,bf16 --fill=balanced --seed=1..100 --case=quotient.json";
  const Outcome outcome = run_ulpgate(
      "--backend=model:order=serial:acc-rounding=truncate,model:fuse=true" + cases, folder.path());
  EXPECT_EQ(outcome.count(Status::passed), 400) << outcome;
}

TEST(GraphVerdict, ZerosPassOnlyWhereNoInputGivesAnythingElse) {
  const auto status_of = [](const std::string& last) {
    return run_graph(
               "--backend=model --fill=uniform", R"("x": {"shape": [8, 8]})",
               R"({"name": "a", "op": "softmax", "inputs": {"src": "x"}, "attrs": {"alg": "logsoftmax"}},
                        {"name": "b", "op": "transpose", "inputs": {"src": "a"}, "attrs": {"perm": [1, 0]}},
                        {"name": "y", )" +
                   last + "}")
        .results.at(0)
        .status;
  };
  EXPECT_EQ(status_of(R"("op": "eltwise", "inputs": {"src": "b"}, "attrs": {"alg": "clip"})"),
            Status::passed);
  EXPECT_EQ(status_of(R"("op": "eltwise", "inputs": {"src": "b"}, "attrs": {"alg": "relu"})"),
            Status::passed);
  EXPECT_EQ(
      status_of(R"("op": "binary", "inputs": {"src": "b", "src1": "x"}, "attrs": {"alg": "ge"})"),
      Status::mistrusted);
}

TEST(GraphVerdict, SaysWhichRowOfAFusedKernelIsWrong) {
  const Outcome outcome =
      run_ulpgate("--backend=model:fault=attention-future-key --fill=steered:fill=rising" +
                  graph_case("zoo/causal"));
  ASSERT_EQ(outcome.count(Status::failed), 1) << outcome;
  EXPECT_THAT(outcome.results[0].detail,
              testing::ContainsRegex(R"(only \w+\[:,[0-9]+,:\] is wrong)"));
}

TEST(GraphVerdict, AFillThatCannotReachItsNodeSaysSo) {
  const Outcome outcome =
      run_graph("--backend=model --fill=steered:fill=near-eps", R"("x": {"shape": [8, 64]})",
                R"({"name": "a", "op": "reduce", "inputs": {"src": "x"}, "attrs": {"axes": [0]}},
                   {"name": "y", "op": "lnorm", "inputs": {"src": "a"}})");
  EXPECT_EQ(outcome.results.at(0).status, Status::skipped);
  EXPECT_THAT(outcome.results.at(0).detail, HasSubstr("brings the fill near-eps"));
}

TEST(GraphVerdict, AContractNamesOnlyRealFunctions) {
  const Outcome outcome = run_ulpgate("--backend=model --contract=accuracy.gelu=1 --eltwise 4x4");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("gelu_erf"));
}

}  // namespace
}  // namespace ulpgate::test
