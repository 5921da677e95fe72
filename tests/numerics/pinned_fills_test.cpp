#include <fmt/core.h>
#include <gtest/gtest.h>

#include <bit>

#include "harness/case.hpp"
#include "reference/recipe.hpp"
#include "tests/numerics/evaluated.hpp"
#include "tests/support/temp_dir.hpp"

// A stored repro string must replay the same bits in every later release. So a fill's values never
// change: a better fill takes a new name, and adds a line here.
namespace ulpgate::test {
namespace {

std::string digests(const Graph& graph) {
  std::string lines;
  for (const FillHelp& fill : list_fills(graph.nodes.front().op)) {
    const Evaluated e(graph, fill.name);
    Random digest{0};
    for (const TensorId id : graph.of_kind(TensorKind::input)) {
      for (const double value : e[graph.tensors[id].name])
        digest = digest.fork(std::bit_cast<uint64_t>(value));
    }
    lines += fmt::format("{} {} {:016x}\n", graph.nodes.front().op, fill.name, digest.key);
  }
  return lines;
}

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
  for (const Graph& graph : graphs) all += digests(graph);
  EXPECT_EQ(all, read_file(source_path("tests/numerics/pinned_fills.txt")));
}

}  // namespace
}  // namespace ulpgate::test
