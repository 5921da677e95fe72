#include <gmock/gmock.h>

#include "tests/drivers/expand.hpp"

namespace ulpgate::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::Pair;
using testing::StartsWith;

Graph graph_of(const std::string& arguments) { return case_of(arguments).graph; }

const Tensor& tensor(const Graph& graph, std::string_view name) {
  return graph.tensors[graph.find(name).value()];
}

// Each node as "name(role=tensor ...)", and each tensor of that kind as "name type shape".
std::vector<std::string> nodes(const Graph& graph) {
  std::vector<std::string> lines;
  for (const Node& node : graph.nodes) {
    std::vector<std::string> ports;
    for (const Port& port : node.inputs)
      ports.push_back(port.role + "=" + graph.tensors[port.tensor].name);
    std::ranges::sort(ports);
    lines.push_back(fmt::format("{}({})", node.name, join(ports, " ")));
  }
  return lines;
}

std::vector<std::string> tensors(const Graph& graph, TensorKind kind) {
  std::vector<std::string> lines;
  for (const TensorId id : graph.of_kind(kind)) {
    const Tensor& one = graph.tensors[id];
    lines.push_back(fmt::format("{} {} {}", one.name, to_string(one.dtype), to_string(one.dims)));
  }
  return lines;
}

std::vector<std::string> inputs(const Graph& graph) { return tensors(graph, TensorKind::input); }
std::vector<std::string> outputs(const Graph& graph) { return tensors(graph, TensorKind::output); }

TEST(Drivers, MatmulBroadcastsBatchesAndMasksItsBias) {
  const Graph graph =
      graph_of("--matmul --dt=bf16:bf16:f32 --bia-dt=f16 --bia_mask=9 --wtag=abdc 1x2x3x4:6x1x4x5");
  EXPECT_THAT(inputs(graph),
              ElementsAre("src bf16 1x2x3x4", "wei bf16 6x1x4x5", "bias f16 6x1x1x5"));
  EXPECT_THAT(outputs(graph), ElementsAre("dst f32 6x2x3x5"));
  EXPECT_THAT(tensor(graph, "wei").layout.strides, ElementsAre(20, 20, 1, 4));
}

TEST(Drivers, StridesReachTheTensorsThatHaveThem) {
  const Graph graph = graph_of("--matmul --strides=8x1::1x16 --attr-post-ops=sum 2x3:3x4");
  EXPECT_THAT(tensor(graph, "src").layout.strides, ElementsAre(8, 1));
  EXPECT_THAT(tensor(graph, "wei").layout.strides, ElementsAre(4, 1));
  EXPECT_THAT(tensor(graph, "dst").layout.strides, ElementsAre(1, 16));
  EXPECT_THAT(tensor(graph, "post1").layout.strides, ElementsAre(1, 16));
  EXPECT_EQ(tensor(graph, "post1").stored_in, graph.find("dst"));
  EXPECT_THAT(
      tensor(graph_of("--eltwise --attr-post-ops=add:f32:3:ab:9x1 2x3"), "post1").layout.strides,
      ElementsAre(9, 1));
}

TEST(Drivers, PostOpsAreNodesJoinedByF32) {
  const Graph graph = graph_of(
      "--matmul --dt=f16 "
      "--attr-post-ops=clip:-1:1e+2+mul:bf16:per_oc+mul:f32:3+prelu+select:f16.per_dim_0 "
      "2x3x4:2x4x5");
  EXPECT_THAT(
      nodes(graph),
      ElementsAre("matmul(src=src wei=wei)", "clip(src=matmul_dst)", "mul(src1=post1 src=clip_dst)",
                  "mul_2(src1=post2 src=mul_dst)", "prelu(src1=post3 src=mul_2_dst)",
                  "select(cond=post5 src1=post4 src=prelu_dst)"));
  EXPECT_THAT(inputs(graph),
              ElementsAre("src f16 2x3x4", "wei f16 2x4x5", "post1 bf16 1x3x1", "post2 f32 2x3x1",
                          "post3 f32 1x1x1", "post4 f16 2x1x1", "post5 bool 2x3x5"));
  EXPECT_THAT(tensors(graph, TensorKind::inner), testing::Each(HasSubstr("_dst f32 2x3x5")));
  EXPECT_THAT(outputs(graph), ElementsAre("dst f16 2x3x5"));
  EXPECT_EQ(graph.nodes[1].attrs.real("alpha"), -1);
  EXPECT_EQ(graph.nodes[1].attrs.real("beta"), 100);
}

TEST(Drivers, ScalesAndZeroPointsSurroundTheOpAndItsPostOps) {
  const Graph graph = graph_of(
      "--matmul --dt=u8:s4:s8 --attr-scales=wei:per_ocic:f16:32x1+dst:host_scalar:1e+2 "
      "--attr-zero-points=src0:0:-3:s8+wei:per_tensor:u4:64x2 --attr-post-ops=sum:2:5:u8 "
      "3x2x64:3x64x6");
  EXPECT_THAT(
      nodes(graph),
      ElementsAre("dequantize_src(src=src zero_point=src_zero_point)",
                  "dequantize_wei(scale=wei_scale src=wei zero_point=wei_zero_point)",
                  "matmul(src=dequantize_src_dst wei=dequantize_wei_dst)",
                  "sum(old=post1 src=matmul_dst)", "quantize_dst(scale=dst_scale src=sum_dst)"));
  EXPECT_THAT(inputs(graph),
              ElementsAre("src u8 3x2x64", "wei s4 3x64x6", "src_zero_point s8 1x1x1",
                          "wei_scale f16 1x2x6", "wei_zero_point u4 3x1x3", "post1 u8 3x2x6",
                          "dst_scale f32 1x1x1"));
  EXPECT_EQ(tensor(graph, "dequantize_src_dst").dtype, DType::s32);
  EXPECT_EQ(tensor(graph, "dequantize_wei_dst").dtype, DType::f32);
  EXPECT_EQ(tensor(graph, "src_zero_point").fill, "constant:value=-3");
  EXPECT_EQ(tensor(graph, "dst_scale").fill, "constant:value=1e2");
  EXPECT_EQ(tensor(graph, "wei_scale").fill, "");
  EXPECT_EQ(graph.nodes[3].attrs.real("zero_point"), 5);
  EXPECT_TRUE(graph.nodes[4].attrs.flag("host_scale"));
}

TEST(Drivers, PerOcIsTheLastAxisForLnormAndTheSecondForEltwise) {
  const std::string rest = " --attr-post-ops=add:f32:per_oc 2x3x4";
  EXPECT_THAT(tensor(graph_of("--lnorm" + rest), "post1").dims, ElementsAre(1, 1, 4));
  EXPECT_THAT(tensor(graph_of("--eltwise" + rest), "post1").dims, ElementsAre(1, 3, 1));
}

TEST(Drivers, MathModesRelaxOnlyWhatTheyMay) {
  const auto contract = [](const std::string& options) {
    return case_of("--matmul " + options + " 2x3:3x4").contract;
  };
  EXPECT_THAT(contract("--attr-fpmath=tf32"), ElementsAre(Pair("operands", "tf32")));
  EXPECT_THAT(contract("--attr-fpmath=any:true"), ElementsAre(Pair("operands", "bf16")));
  EXPECT_THAT(contract("--attr-fpmath=bf16 --dt=f16"), ElementsAre());
  const std::string weights = "--dt=bf16:s8:bf16 --attr-scales=wei:per_oc --attr-fpmath=bf16";
  EXPECT_THAT(contract(weights), ElementsAre());
  EXPECT_THAT(contract(weights + ":true"), ElementsAre(Pair("operands", "bf16")));
  EXPECT_THAT(contract("--attr-acc-mode=relaxed,f32"), ElementsAre());
  EXPECT_THAT(contract("--attr-acc-mode=relaxed --dt=bf16"), ElementsAre(Pair("acc", "bf16")));
  EXPECT_THAT(contract("--attr-acc-mode=f16 --contract=acc=f32"),
              ElementsAre(Pair("acc", "f16"), Pair("acc", "f32")));
  EXPECT_EQ(graph_of("--matmul --attr-fpmath=TF32 2x3:3x4").nodes[0].attrs.text("fpmath"), "tf32");
}

TEST(Drivers, ReduceTakesItsAxesFromTheShapes) {
  const Graph graph =
      graph_of("--reduce --dt=bf16 --ddt=f32 --stag=axb --alg=norm_lp_sum --p=3 2x3x4x5:1x3x4");
  EXPECT_THAT(graph.nodes[0].attrs.integers("axes"), ElementsAre(0, 3));
  EXPECT_EQ(graph.nodes[0].attrs.real("p"), 3);
  EXPECT_THAT(inputs(graph), ElementsAre("src bf16 2x3x4x5"));
  EXPECT_THAT(outputs(graph), ElementsAre("dst f32 1x3x4x1"));
  EXPECT_EQ(tensor(graph, "dst").layout.strides[1], 1);
  EXPECT_THAT(graph_of("--reduce 1x5x1:1x5x1").nodes[0].attrs.integers("axes"), ElementsAre(2));
}

TEST(Drivers, LnormHasStatisticsAsItsFlagsAndDirectionSay) {
  const Graph training = graph_of("--lnorm --dt=f32:bf16 --flags=CH --ss_dt=f16 2x3x4");
  EXPECT_THAT(inputs(training), ElementsAre("src f32 2x3x4", "scale f16 4", "shift f16 4"));
  EXPECT_THAT(outputs(training), ElementsAre("dst bf16 2x3x4", "mean f32 2x3", "var f32 2x3"));
  EXPECT_THAT(outputs(graph_of("--lnorm --dir=FWD_I 2x4")), ElementsAre("dst f32 2x4"));
  EXPECT_THAT(outputs(graph_of("--lnorm --flags=M 2x4")), ElementsAre("dst f32 2x4", "var f32 2"));
  const Graph given = graph_of("--lnorm --flags=G 2x4");
  EXPECT_THAT(inputs(given), ElementsAre("src f32 2x4", "mean f32 2", "var f32 2"));
  EXPECT_THAT(outputs(given), ElementsAre("dst f32 2x4"));
}

TEST(Drivers, BnormReadsBenchdnnsDescriptor) {
  const auto shape = [](const std::string& text) { return inputs(graph_of("--bnorm " + text))[0]; };
  EXPECT_EQ(shape("ic3"), "src f32 2x3");
  EXPECT_EQ(shape("mb4ic3iw5"), "src f32 4x3x5");
  EXPECT_EQ(shape("ic3_ih5_n\"name\""), "src f32 2x3x5x5");
  EXPECT_EQ(shape("--mb=7 mb4ic3id5"), "src f32 7x3x5x5x5");
  EXPECT_EQ(graph_of("--bnorm ic3eps25e-2ih2").nodes[0].attrs.real("eps"), 0.25);
}

TEST(Drivers, BnormFusesAddAndRelu) {
  const Graph graph = graph_of("--bnorm --dt=bf16 --flags=A --inplace=true ic3iw5");
  EXPECT_THAT(nodes(graph),
              ElementsAre("bnorm(src=src)", "add(src1=src1 src=bnorm_dst)", "relu(src=add_dst)"));
  EXPECT_THAT(outputs(graph), ElementsAre("mean f32 3", "var f32 3", "dst bf16 2x3x5"));
  EXPECT_TRUE(graph.nodes[0].attrs.flag("training"));
  EXPECT_TRUE(graph.nodes[2].attrs.flag("as_flag"));
  EXPECT_EQ(tensor(graph, "src").stored_in, graph.find("dst"));
}

TEST(Drivers, ReshapeTransposeKeepsTheKindOfLayout) {
  const Graph graph =
      graph_of("--reshape-transpose --stag=tiled --dtag=abx --shape=40x-1x8 --perm=1x0x2 40x24");
  EXPECT_THAT(nodes(graph), ElementsAre("reshape(src=src)", "transpose(src=reshape_dst)"));
  EXPECT_EQ(tensor(graph, "reshape_dst").layout, parse_layout("tiled", {40, 3, 8}));
  EXPECT_EQ(tensor(graph, "dst").layout, row_major({3, 40, 8}));
  EXPECT_EQ(tensor(graph_of("--reshape-transpose --stag=ba --shape=2x3x4 4x6"), "dst").layout,
            row_major({2, 3, 4}));
}

TEST(Drivers, BinaryPadsItsSecondShapeAtTheEnd) {
  const Graph graph = graph_of("--binary --alg=GE --sdt=bf16:f32 --ddt=f16 2x3x4:2x3");
  EXPECT_THAT(inputs(graph), ElementsAre("src bf16 2x3x4", "src1 f32 2x3x1"));
  EXPECT_THAT(outputs(graph), ElementsAre("dst f16 2x3x4"));
  EXPECT_THAT(nodes(graph_of("--binary --alg=SELECT 2x3:2x3")),
              ElementsAre("select(cond=cond src1=src1 src=src)"));
}

TEST(Drivers, SoftmaxAndEltwisePassTheirParametersOn) {
  const Attrs softmax = graph_of("--softmax --alg=LOGSOFTMAX 2x3x4").nodes[0].attrs;
  EXPECT_EQ(softmax.text("alg"), "logsoftmax");
  EXPECT_EQ(softmax.integer("axis"), 1);
  const Graph eltwise = graph_of("--eltwise --alg=eltwise_swish --alpha=1.5 --mb=9 2x3");
  EXPECT_THAT(nodes(eltwise), ElementsAre("swish(src=src)"));
  EXPECT_EQ(eltwise.nodes[0].attrs.real("alpha"), 1.5);
  EXPECT_THAT(outputs(eltwise), ElementsAre("dst f32 9x3"));
}

TEST(Drivers, AMissingFeatureSkipsByName) {
  for (const auto& [arguments, feature] : std::vector<std::pair<std::string, std::string>>{
           {"--matmul --attr-scales=dst:mx:e8m0:1x32 2x32:32x32", "the kernel computes"},
           {"--matmul --attr-scales=wei:per_ocic:f32:32x1 2x48:48x4", "must divide"},
           {"--reduce --attr-scales=wei:common:2 2x3:2x1", "no wei to scale"},
           {"--reorder --attr-rounding-mode=dst:stochastic:7 2x3", "stochastic rounding"},
           {"--reorder --oflag=zp_comp:1 2x3", "compensation"},
           {"--matmul --attr-post-ops=sum:1:0:s8 2x3:3x4", "same size"},
           {"--softmax --dt=f64 2x3", "f64"},
           {"--eltwise --attr-dropout=0.5 2x3", "dropout"},
           {"--matmul --encoding=csr+0.9:: 2x3:3x4", "sparse"},
           {"--reduce --attr-acc-mode=relaxed 2x3:2x1", "--attr-acc-mode"},
           {"--mode=P --reorder 2x3", "timing"},
           {"--lnorm --inplace=true --dt=f32:bf16 2x3", "in place"},
           {"--binary --inplace=true 2x1:2x3", "in place"},
           {"--binary --inplace=true --attr-post-ops=sum 2x3:2x3", "in place"}}) {
    EXPECT_THAT(refusal(arguments), AllOf(StartsWith("skipped: "), HasSubstr(feature)))
        << arguments;
  }
}

TEST(Drivers, AMalformedProblemIsAnError) {
  for (const auto& [arguments, message] : std::vector<std::pair<std::string, std::string>>{
           {"--matmul 2x3", "expected [BATCHx]MxK:"},
           {"--matmul 2x3x4:4x5", "same rank"},
           {"--matmul 2x3:3x4:2x5", "the product has shape 2x4"},
           {"--matmul --dt=f32:f32 2x3:3x4", "or 3 separated by colons"},
           {"--matmul --stag=ba --strides=3x1:: 2x3:3x4", "a tag or strides"},
           {"--matmul --attr-post-ops=add:f32:per_row 2x3:3x4", "got 'per_row'"},
           {"--matmul --attr-post-ops=rleu 2x3:3x4", "rleu"},
           {"--matmul --attr-scales=bias:common:2 2x3:3x4", "got 'bias'"},
           {"--matmul --attr-scales=src 2x3:3x4", "expected ARG:MASK"},
           {"--matmul --attr-scales=src:per_oc:0.5 2x3:3x4", "'0.5'"},
           {"--matmul --attr-scales=src:common:-1 2x3:3x4", "scale of 0 or more"},
           {"--matmul --attr-scales=wei:per_ocic:f32:0x1 2x3:3x4", "positive groups"},
           {"--matmul --attr-zero-points=src:common:300:u8 2x3:3x4", "that u8 holds"},
           {"--matmul --runtime_dims_masks=1:2:3 2x3:3x4", "SRC_MASK:WEI_MASK"},
           {"--reduce 4x6:2x1", "does not reduce to"},
           {"--lnorm --flags=R 2x3", "letters out of GCHM"},
           {"--bnorm mb2", "expected [mbN]icC"},
           {"--bnorm ic3oc4", "expected [mbN]icC"},
           {"--bnorm ic3id2ih2", "both ih and iw"},
           {"--softmax --axis=2 2x3", "axis 2"}}) {
    EXPECT_THAT(refusal(arguments), AllOf(Not(StartsWith("skipped")), HasSubstr(message)))
        << arguments;
  }
}

TEST(Drivers, EveryExampleGivesCasesThatRun) {
  for (const Driver* driver : all_drivers()) {
    for (const std::string_view example : driver->examples) {
      int runnable = 0;
      expand(fmt::format("--{} {}", driver->name, example),
             [&](const PlannedCase& planned) { runnable += planned.test == nullptr ? 0 : 1; });
      EXPECT_GT(runnable, 0) << example;
    }
  }
}

}  // namespace
}  // namespace ulpgate::test
