// Times the fp64 matmul reference, limits included, in turn with a CBLAS's dgemm.
#include <cblas.h>
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <vector>

#include "harness/fill/fill.hpp"
#include "harness/verdict/keeper.hpp"
#include "reference/graph_builder.hpp"
#include "reference/op.hpp"

namespace ulpgate {
namespace {

constexpr int size = 2048;
constexpr int rounds = 10;

Case square_matmul() {
  GraphBuilder builder;
  const TensorId src = builder.add_input("src", DType::f32, {size, size});
  const TensorId wei = builder.add_input("wei", DType::f32, {size, size});
  builder.add_node({"matmul", "matmul", {}, {{"src", src}, {"wei", wei}}, {{"dst", "dst"}}});
  return {.graph = std::move(builder).finish(), .fill = {"uniform"}};
}

// The later run of two, since the other library's threads still spin during the first.
double gigaflops(const std::function<void()>& multiply) {
  multiply();
  const auto start = std::chrono::steady_clock::now();
  multiply();
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  return 2e-9 * size * size * size / taken.count();
}

void compare() {
  const Case test = square_matmul();
  const Node& node = test.graph.nodes.front();
  const Contract contract;
  const Values values = fill_inputs(test, contract, 0, test.graph).values;
  const std::vector<View> views = views_of(values);
  const std::vector<double> a = values_of(views[0]);
  const std::vector<double> b = values_of(views[1]);
  std::vector<double> c(a.size());
  Discard discard;
  Sink* const sink = &discard;

  double ours = 0;
  double theirs = 0;
  for (int round = 0; round < rounds; ++round) {
    ours = std::max(ours, gigaflops([&] {
                      op_of(node).evaluate({test.graph, contract, views}, node, {&sink, 1});
                    }));
    theirs = std::max(theirs, gigaflops([&] {
                        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, size, size, size, 1,
                                    a.data(), size, b.data(), size, 0, c.data(), size);
                      }));
  }
  fmt::print("reference {:.1f} GFLOP/s, dgemm {:.1f}: {:.0f}%\n", ours, theirs,
             100 * ours / theirs);
}

}  // namespace
}  // namespace ulpgate

int main() { ulpgate::compare(); }
