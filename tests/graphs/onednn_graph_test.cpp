#include "tests/graphs/build_graph.hpp"

namespace ulpgate::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// A logical tensor. Without a shape, it is unknown, as a dump may leave it.
std::string lt(int id, const char* shape = "-1", const char* dtype = "f32",
               const char* stride = "-1") {
  return fmt::format(R"({{"id": {}, "dtype": "{}", "shape": [{}], "stride": [{}],
                          "layout_type": "strided", "property_type": "undef"}})",
                     id, dtype, shape, stride);
}

using Texts = std::vector<std::string>;

std::string op(int id, const char* kind, const Texts& inputs, const Texts& outputs,
               const Settings& attrs = {}) {
  Texts members;
  for (const auto& [key, value] : attrs) {
    members.push_back(fmt::format(R"("{}": {{"value": {}}})", key, value));
  }
  return fmt::format(
      R"({{"id": {}, "kind": "{}", "attrs": {{{}}}, "inputs": [{}], "outputs": [{}]}})", id, kind,
      join(members, ","), join(inputs, ","), join(outputs, ","));
}

std::string file(const Texts& ops) { return fmt::format(R"({{"graph": [{}]}})", join(ops, ",")); }

Texts ops_of(const Graph& graph) {
  Texts ops;
  for (const Node& node : graph.nodes) ops.push_back(node.op);
  return ops;
}

// 3 queries and 5 keys of 16 elements, with a bottom-right causal mask. The last op comes first.
const std::string attention = file({
    op(9, "SoftMax", {lt(13)}, {lt(14), lt(15)}, {{"axis", "-1"}, {"mode", "\"inf_as_zero\""}}),
    op(1, "MatMul", {lt(0, "2,3,16", "f32", "16,32,1"), lt(1, "2,5,16")}, {lt(2)},
       {{"transpose_b", "1"}}),
    op(2, "Divide", {lt(2), lt(3, "")}, {lt(4)}),
    op(3, "GenIndex", {lt(4)}, {lt(5, "-1", "s32")}, {{"axis", "-2"}}),
    op(4, "GenIndex", {lt(4)}, {lt(6, "-1", "s32")}, {{"axis", "-1"}}),
    op(5, "Add", {lt(5), lt(7, "", "s32")}, {lt(8, "-1", "s32")}),
    op(6, "Subtract", {lt(8), lt(9, "", "s32")}, {lt(10, "-1", "s32")}),
    op(7, "GreaterEqual", {lt(10), lt(6)}, {lt(11, "-1", "boolean")}),
    op(8, "Select", {lt(11), lt(4), lt(12, "1")}, {lt(13)}),
});

TEST(OnednnGraph, KeepsStridesAndReadsATransposedInputInPlace) {
  const Graph graph = build_graph(attention);
  EXPECT_EQ(graph.nodes.size(), 9);
  EXPECT_EQ(graph.nodes.back().name, "SoftMax_9");
  EXPECT_EQ(graph.nodes.back().attrs.text("inf_as_zero"), "true");
  EXPECT_EQ(tensor_named(graph, "t0").layout.strides, (Dims{16, 32, 1}));
  EXPECT_EQ(tensor_named(graph, "t1").dims, (Dims{2, 16, 5}));
  EXPECT_EQ(tensor_named(graph, "t1").layout.strides, (Dims{80, 1, 16}));
  EXPECT_EQ(tensor_named(graph, "t15").dims, (Dims{2, 3, 1}));
}

TEST(OnednnGraph, FindsTheSpecialInputsOfAttention) {
  const Graph graph = build_graph(attention);
  EXPECT_EQ(tensor_named(graph, "t3").fill, "constant:value=4");
  EXPECT_EQ(tensor_named(graph, "t7").fill, "constant:value=5");
  EXPECT_EQ(tensor_named(graph, "t9").fill, "constant:value=3");
  EXPECT_EQ(tensor_named(graph, "t12").fill, "constant:value=-inf");
  const Graph other = build_graph(file({op(1, "MatMul", {lt(0, "3,16"), lt(1, "16,5")}, {lt(2)}),
                                        op(2, "Divide", {lt(2), lt(3, "")}, {lt(4)})}));
  EXPECT_EQ(tensor_named(other, "t3").fill, "");
}

TEST(OnednnGraph, TakesBenchdnnsEdits) {
  const Graph graph = build_graph(attention, {{"dt", "0:f16+1:f16"},
                                              {"in-shapes", "0:2x4x64*acb+1:2x5x64*640x128x1"},
                                              {"op-attrs", "9:axis:1*mode:none"},
                                              {"op-kind", "2:Multiply"}});
  EXPECT_EQ(tensor_named(graph, "t1").dtype, DType::f16);
  EXPECT_EQ(tensor_named(graph, "t2").dtype, DType::f32);
  EXPECT_EQ(tensor_named(graph, "t0").layout.strides, (Dims{256, 1, 4}));
  EXPECT_EQ(tensor_named(graph, "t1").layout.strides, (Dims{640, 1, 128}));
  EXPECT_EQ(tensor_named(graph, "t3").fill, "constant:value=0.125");
  EXPECT_EQ(tensor_named(graph, "t15").dims, (Dims{2, 1, 5}));
  EXPECT_EQ(graph.nodes.back().attrs.text("inf_as_zero"), "false");
  EXPECT_THAT(refusal_of(attention, {{"dt", "99:f16"}}), HasSubstr("--dt names '99'"));
  EXPECT_THAT(refusal_of(attention, {{"op-kind", "2"}}), HasSubstr("expected ID:KIND, got '2'"));
}

TEST(OnednnGraph, DtLeavesIndicesAndStatistics) {
  const Graph graph = build_graph(attention, {{"dt", "bf16"}});
  EXPECT_EQ(tensor_named(graph, "t0").dtype, DType::bf16);
  EXPECT_EQ(tensor_named(graph, "t14").dtype, DType::bf16);
  EXPECT_EQ(tensor_named(graph, "t5").dtype, DType::s32);
  EXPECT_EQ(tensor_named(graph, "t15").dtype, DType::f32);
}

TEST(OnednnGraph, AddsNodesWhereOneOpIsNotEnough) {
  const Graph graph = build_graph(file({
      op(1, "MatMul", {lt(0, "4,6"), lt(0, "4,6")}, {lt(1)}, {{"transpose_a", "1"}}),
      op(2, "ReduceL2", {lt(1)}, {lt(2)}, {{"axes", "[-1]"}}),
      op(3, "End", {lt(1)}, {}),
  }));
  EXPECT_THAT(ops_of(graph), ElementsAre("transpose", "matmul", "reduce", "reshape"));
  EXPECT_EQ(tensor_named(graph, "t1").kind, TensorKind::output);
  EXPECT_EQ(tensor_named(graph, "t2").dims, Dims{6});
}

TEST(OnednnGraph, AReductionDropsItsAxesButNoEmptyOne) {
  const Graph graph =
      build_graph(file({op(1, "ReduceSum", {lt(0, "0,3,2")}, {lt(1)}, {{"axes", "[1]"}})}));
  EXPECT_EQ(tensor_named(graph, "t1").dims, (Dims{0, 2}));
}

TEST(OnednnGraph, PutsABiasOnTheChannelAxis) {
  const std::string bias = file({op(1, "BiasAdd", {lt(0, "2,3,3"), lt(1, "3")}, {lt(2)})});
  EXPECT_EQ(tensor_named(build_graph(bias), "t1").dims, Dims{3});
  EXPECT_EQ(tensor_named(build_graph(bias, {{"op-attrs", "1:data_format:NCX"}}), "t1").dims,
            (Dims{3, 1}));
}

TEST(OnednnGraph, StaticScalesBecomeInputsWithTheirValues) {
  const Graph graph = build_graph(
      file({
          op(1, "Dequantize", {lt(0, "2,3,4", "s8")}, {lt(1)},
             {{"qtype", "\"per_channel\""}, {"scales", "[0.5, 0.25, 2]"}, {"zps", "[7, 7, 7]"}}),
          op(2, "Quantize", {lt(1)}, {lt(2, "-1", "f8_e4m3")}, {{"scales", "[0.125]"}}),
      }),
      {{"dt", "bf16"}});
  EXPECT_THAT(ops_of(graph), ElementsAre("dequantize", "quantize"));
  EXPECT_EQ(tensor_named(graph, "Dequantize_1_scale").dims, (Dims{3, 1}));
  EXPECT_EQ(tensor_named(graph, "Dequantize_1_scale").fill, "uniform:min=0.25:max=2");
  EXPECT_EQ(tensor_named(graph, "Dequantize_1_zero_point").fill, "constant:value=7");
  EXPECT_EQ(tensor_named(graph, "Quantize_2_scale").fill, "constant:value=0.125");
  EXPECT_EQ(tensor_named(graph, "t2").dtype, DType::f8_e4m3);
}

TEST(OnednnGraph, GroupedScalesFollowTheGroupShape) {
  const std::string json =
      file({op(1, "DynamicDequantize", {lt(0, "64,6", "u4"), lt(1, "2,6"), lt(2, "2,6", "u8")},
               {lt(3)}, {{"qtype", "\"per_group\""}, {"group_shape", "[32, 1]"}})});
  EXPECT_EQ(tensor_named(build_graph(json), "t1").dims, (Dims{2, 6}));
  EXPECT_EQ(tensor_named(build_graph(json, {{"op-attrs", "1:group_shape:16x2"}}), "t2").dims,
            (Dims{4, 3}));
  EXPECT_THAT(refusal_of(json, {{"in-shapes", "0:40x6"}}), HasSubstr("does not divide 40x6"));
}

TEST(OnednnGraph, SkipsAndNamesWhatUlpgateLacks) {
  const std::string json =
      file({op(1, "MaxPool", {lt(0, "2")}, {lt(1)}), op(2, "Dropout", {lt(1)}, {lt(2)})});
  EXPECT_THAT(refusal_of<Unsupported>(json), HasSubstr("Dropout, MaxPool"));
}

TEST(OnednnGraph, RefusesABrokenGraph) {
  EXPECT_THAT(refusal_of(file({op(1, "Add", {lt(0, "2")}, {lt(1)})})),
              HasSubstr("g.json:1: node 'Add_1': expected at least 2 inputs, got 1"));
  EXPECT_THAT(refusal_of(file({op(1, "Exp", {lt(0)}, {lt(1)}), op(2, "Log", {lt(1)}, {lt(0)})})),
              HasSubstr("cycle"));
}

}  // namespace
}  // namespace ulpgate::test
