#include <gtest/gtest.h>

#include <cmath>
#include <set>

#include "core/parallel.hpp"
#include "harness/case.hpp"
#include "tests/numerics/evaluated.hpp"

namespace ulpgate::test {
namespace {

// Large enough for every op to use its threads.
std::vector<Graph> problems() {
  const std::vector<std::string> stats{"dst", "mean", "var"};
  return {
      one_op("matmul", {}, {{"src", {130, 150}}, {"wei", {150, 260}, DType::f16}, {"bias", {260}}}),
      one_op("reduce", {{{"axes", "0,1"}}}, {{"src", {3, 90'001}, DType::bf16}}),
      one_op("reduce", {{{"axes", "1"}, {"alg", "norm_lp_sum"}}}, {{"src", {70, 501}}}),
      one_op("lnorm", {}, {{"src", {40, 901}, DType::f16}, {"scale", {901}}}, stats),
      one_op("bnorm", {}, {{"src", {8, 19, 1801}, DType::f32, "acb"}}, stats),
      one_op("softmax", {}, {{"src", {40, 901}}}),
      one_op("eltwise", {{{"alg", "gelu_tanh"}}}, {{"src", {40, 901}}}),
      one_op("binary", {{{"alg", "div"}}}, {{"src", {40, 901}}, {"src1", {901}}}),
      one_op("transpose", {{{"perm", "1,0"}}}, {{"src", {40, 901}, DType::bf16}})};
}

void expect_same(const Evaluated& a, const Evaluated& b, const std::string& where) {
  for (const auto& [name, values] : a.values)
    EXPECT_TRUE(same_bits(values, b[name])) << where << " " << name;
  for (const auto& [name, bounds] : a.bounds)
    EXPECT_TRUE(same_bits(bounds, b.bounds.at(name))) << where << " " << name;
}

TEST(SameBits, OnEveryTargetAndWithAnyThreads) {
  const int threads = thread_count();
  for (const Graph& graph : problems()) {
    for (const FillHelp& fill : list_fills(graph.nodes.front().op)) {
      if (fill.name == "steered") continue;
      set_thread_count(1);
      const Evaluated first(graph, fill.name);
      set_thread_count(2);
      on_every_target([&](const char* target) {
        expect_same(first, Evaluated(graph, fill.name),
                    graph.nodes.front().op + " " + fill.name + " " + target);
      });
    }
  }
  set_thread_count(threads);
}

TEST(SameBits, FillsIgnoreTheLayout) {
  const auto graph = [](const char* tag) {
    return one_op("matmul", {},
                  {{"src", {3, 37, 50}, DType::bf16, tag}, {"wei", {3, 50, 41}, DType::f32, tag}});
  };
  for (const FillHelp& fill : list_fills("matmul")) {
    if (fill.name == "steered") continue;
    const Evaluated first(graph("abc"), fill.name);
    for (const char* tag : {"cab", "padded", "tiled"})
      expect_same(first, Evaluated(graph(tag), fill.name), fill.name + " " + tag);
  }
}

TEST(Fills, NormalHasItsMoments) {
  const std::vector<double> x =
      Evaluated(one_op("reorder", {}, {{"src", {1 << 18}}}), "normal")["src"];
  const auto mean_of = [&](auto term) {
    double sum = 0;
    for (size_t i = 1; i < x.size(); ++i) sum += term(x[i], x[i - 1]);
    return sum / static_cast<double>(x.size());
  };
  EXPECT_NEAR(mean_of([](double a, double) { return a; }), 0, 0.01);
  EXPECT_NEAR(mean_of([](double a, double) { return a * a; }), 1, 0.02);
  EXPECT_NEAR(mean_of([](double a, double) { return a * a * a * a; }), 3, 0.15);
  EXPECT_NEAR(mean_of([](double a, double b) { return a * b; }), 0, 0.01);
}

TEST(Fills, ThePassesOfIndexTellAllElementsApart) {
  const Graph graph = one_op("reorder", {}, {{"src", {100'000}, DType::bf16}});
  const Evaluated low(graph, "index");
  const Evaluated high(graph, "index:pass=1");
  std::set<std::pair<double, double>> codes;
  for (size_t i = 0; i < 100'000; ++i) codes.emplace(low["src"][i], high["src"][i]);
  EXPECT_EQ(codes.size(), 100'000);
}

TEST(Fills, EveryValueHasThemAll) {
  const Evaluated e(one_op("reorder", {}, {{"src", {1 << 16}, DType::f16}}), "every-value");
  std::set<double> numbers;
  for (const double x : e["src"]) {
    if (!std::isnan(x)) numbers.insert(x);
  }
  // All patterns but the NaNs and one of the zeros.
  EXPECT_EQ(numbers.size(), 65'536 - 2046 - 1);
}

}  // namespace
}  // namespace ulpgate::test
