#include <fmt/core.h>
#include <gtest/gtest.h>

#include <bit>

#include "drivers/grammar/cases.hpp"
#include "drivers/grammar/words.hpp"
#include "harness/case.hpp"
#include "harness/fill/fill.hpp"
#include "reference/anatomy.hpp"
#include "reference/recipe.hpp"
#include "tests/numerics/evaluated.hpp"
#include "tests/support/temp_dir.hpp"

// A stored repro string must replay the same bits in every later release. So a fill's values never
// change: a better fill takes a new name, and adds a line here.
namespace ulpgate::test {
namespace {

std::string digests(const Graph& graph, std::string_view label) {
  std::string lines;
  for (const FillHelp& fill : list_fills(Anatomy(graph).lead.op)) {
    if (fill.name == "steered") continue;
    const Evaluated e(graph, fill.name);
    Random digest{0};
    for (const TensorId id : graph.of_kind(TensorKind::input)) {
      for (const double value : e[graph.tensors[id].name])
        digest = digest.fork(std::bit_cast<uint64_t>(value));
    }
    lines += fmt::format("{} {} {:016x}\n", label, fill.name, digest.key);
  }
  return lines;
}

// Narrow types, scales and zero points have fills of their own under the same names.
constexpr std::pair<std::string_view, std::string_view> coded_problems[] = {
    {"int8-matmul", "--matmul --dt=u8:s8:s32 --bia-dt=s32 9x70:70x11"},
    {"requantizing-matmul",
     "--matmul --dt=s8:s8:u8 --attr-scales=src:common:0.3+wei:per_oc+dst:common:2 "
     "--attr-zero-points=src:common:3+dst:common:5 9x70:70x11"},
    {"weights-only-matmul",
     "--matmul --dt=f16:u4:f16 --attr-scales=wei:per_ocic:f16:32x1 "
     "--attr-zero-points=wei:per_ocic:u8:32x1 9x96:96x12"},
    {"mx-matmul",
     "--matmul --dt=f8_e4m3:f4_e2m1:f8_e5m2 "
     "--attr-scales=src:per_tensor:e8m0:1x32+wei:per_tensor:e8m0:32x1 9x96:96x12"},
    {"fp8-matmul", "--matmul --dt=f8_e4m3:f8_e5m2:bf16 --attr-scales=src:common:0.3 9x70:70x11"},
    {"quantize",
     "--reorder --ddt=s8 --attr-scales=dst:per_dim_1 --attr-zero-points=dst:common:3 9x70"},
    {"dequantize", "--reorder --sdt=f8_e4m3 --ddt=bf16 --attr-scales=src:per_dim_1 9x70"},
    {"cast", "--reorder --ddt=f8_e4m3 9x70"},
    {"int8-sum", "--reduce --sdt=s8 --ddt=s8 9x700:9x1"},
    {"int8-mean", "--reduce --alg=mean --sdt=u8 --ddt=u8 9x70:9x1"},
    {"fp8-sum", "--reduce --sdt=f8_e4m3 --ddt=f8_e4m3 9x70:9x1"},
    {"int8-binary", "--binary --alg=mul --dt=s8 9x70:9x70"},
    {"s32-binary", "--binary --dt=s32 9x70:9x70"}};

TEST(Fills, KeepTheirValues) {
  const std::vector<Graph> graphs{
      one_op("matmul", {}, {{"src", {9, 70}}, {"wei", {70, 11}, DType::bf16}, {"bias", {11}}}),
      one_op("reduce", {{{"axes", "1"}, {"alg", "mean"}}}, {{"src", {9, 70}, DType::f16}}),
      one_op("lnorm", {}, {{"src", {5, 300}}, {"scale", {300}}, {"shift", {300}}}),
      one_op("softmax", {}, {{"src", {9, 70}}}),
      one_op("eltwise", {{{"alg", "exp"}}}, {{"src", {9, 70}}}),
      one_op("binary", {{{"alg", "div"}}}, {{"src", {9, 70}}, {"src1", {70}}}),
      one_op("lnorm_bwd", {},
             {{"src", {5, 300}}, {"diff_dst", {5, 300}}, {"mean", {5}}, {"var", {5}}}),
      one_op("softmax_bwd", {}, {{"fwd_dst", {9, 70}}, {"diff_dst", {9, 70}}}),
      one_op("eltwise_bwd", {{{"alg", "exp"}}}, {{"fwd_dst", {9, 70}}, {"diff_dst", {9, 70}}})};
  std::string all;
  for (const Graph& graph : graphs) all += digests(graph, graph.nodes.front().op);
  for (const auto& [label, problem] : coded_problems) {
    all += digests(case_from_words(split_words(fmt::format("--fill=normal {}", problem))).graph,
                   label);
  }
  for (const char* name : {"attention_small", "decoder_block_small"}) {
    Case test = case_from_words(Words{"--graph", "--fill=normal",
                                      "--case=" + source_path(fmt::format("cases/{}.json", name))});
    for (const DefaultFill& fill : default_fills(test.graph, {})) {
      test.fill = fill.fill;
      Random digest{0};
      for (const auto& input : fill_inputs(test, {}, 0, test.graph).values) {
        if (input) digest = digest.fork(input->checksum());
      }
      all += fmt::format("{} {} {:016x}\n", name, test.fill.text(), digest.key);
    }
  }
  EXPECT_EQ(all, read_file(source_path("tests/numerics/pinned_fills.txt")));
}

}  // namespace
}  // namespace ulpgate::test
