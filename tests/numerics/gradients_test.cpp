#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "core/error.hpp"
#include "reference/ops/eltwise/derivatives.hpp"
#include "tests/numerics/evaluated.hpp"
#include "tests/python/python_test.hpp"

// The gradients, and group norm, against PyTorch in fp64.
namespace ulpgate::test {
namespace {

using testing::Each;

// Statistics and results are given in f64, so that they agree with the forward pass to the last
// bit.
constexpr DType wide = DType::f64;

Graph lnorm_gradient(const Attrs& attrs, const Dims& rows, const Dims& row,
                     const std::string& tag = "abx") {
  Dims dims = rows;
  dims.insert(dims.end(), row.begin(), row.end());
  std::vector<Input> inputs{
      {"src", dims, DType::f32, tag}, {"diff_dst", dims}, {"scale", row}, {"var", rows, wide}};
  if (!attrs.values.contains("rms")) inputs.push_back({"mean", rows, wide});
  return one_op("lnorm_bwd", attrs, inputs, {"dst", "diff_scale", "diff_shift"});
}

Graph bnorm_gradient(const Attrs& attrs, const Dims& dims, const std::string& tag) {
  const Dims channels{dims[1]};
  return one_op("bnorm_bwd", attrs,
                {{"src", dims, DType::f32, tag},
                 {"diff_dst", dims},
                 {"scale", channels},
                 {"mean", channels, wide},
                 {"var", channels, wide},
                 {"mask", dims, DType::boolean}},
                {"dst", "diff_scale", "diff_shift", "diff_src1"});
}

struct Trial {
  Graph graph;
  std::string fill;
  double tolerance = 1e-11;
};

std::vector<Trial> trials() {
  const Attrs eps{{{"eps", "0.0625"}}};
  const auto with = [&](const std::string& key, const std::string& value) {
    Attrs attrs = eps;
    attrs.values[key] = value;
    return attrs;
  };
  std::vector<Trial> list{{lnorm_gradient(eps, {3, 5}, {37}), "varied"},
                          {lnorm_gradient(eps, {3, 5}, {37}, "cba"), "varied"},
                          {lnorm_gradient(with("axis", "1"), {3}, {5, 130}), "signs"},
                          {lnorm_gradient(with("rms", "true"), {7}, {37}), "varied"},
                          {lnorm_gradient(with("global_stats", "true"), {7}, {37}), "varied"}};
  for (const std::string tag : {"abx", "axb"}) {
    list.push_back({bnorm_gradient(eps, {3, 5, 41}, tag), "varied"});
    list.push_back({bnorm_gradient(with("global_stats", "true"), {3, 5, 41}, tag), "varied"});
    list.push_back(
        {one_op("gnorm", with("groups", "2"),
                {{"src", {3, 6, 5, 9}, DType::f32, tag}, {"scale", {6}}, {"shift", {6}}}),
         "varied"});
  }
  for (const std::string alg : {"softmax", "logsoftmax"}) {
    // The fill's rows sum to 1 only as closely as f32 allows.
    list.push_back({one_op("softmax_bwd", {{{"alg", alg}, {"axis", "1"}}},
                           {{"fwd_dst", {3, 37, 5}, wide}, {"diff_dst", {3, 37, 5}}}),
                    "normal", 1e-6});
  }
  for (const Derivative& derivative : eltwise_derivatives()) {
    const std::string alg(derivative.name);
    const bool is_positive = alg == "sqrt" || alg == "log" || alg == "pow";
    for (const std::string role : {"src", "fwd_dst"}) {
      if (role == "fwd_dst" && derivative.of_result == nullptr) continue;
      list.push_back({one_op("eltwise_bwd", {{{"alg", alg}, {"alpha", "0.25"}, {"beta", "0.625"}}},
                             {{role, {99}, wide}, {"diff_dst", {99}}}),
                      is_positive ? "uniform:min=0.1:max=9" : "normal:std=2"});
    }
  }
  return list;
}

class Gradients : public PythonTest {};

TEST_F(Gradients, AreThoseOfAutograd) {
  require("torch");
  if (IsSkipped()) return;
  const std::vector<Trial> list = trials();
  std::vector<Evaluated> ours;
  nlohmann::json nodes;
  for (const auto& [graph, fill, tolerance] : list) {
    const Node& node = graph.nodes.front();
    const Evaluated& e = ours.emplace_back(graph, fill);
    nlohmann::json inputs;
    for (const auto& [role, id] : node.inputs)
      inputs[role] = {{"dims", graph.tensors[id].dims}, {"values", e[role]}};
    nodes.push_back({{"op", node.op}, {"attrs", node.attrs.values}, {"inputs", inputs}});
  }
  folder_.write("nodes.json", nodes.dump());
  const Outcome outcome = run_shell(
      "\"${ULPGATE_PYTHON:-python3}\" " + source_path("tests/numerics/autograd.py") + " nodes.json",
      folder_.path());
  ASSERT_EQ(outcome.status, 0) << outcome;

  const nlohmann::json theirs = nlohmann::json::parse(outcome.out);
  for (size_t i = 0; i < list.size(); ++i) {
    for (const Port& port : list[i].graph.nodes.front().outputs) {
      EXPECT_THAT(ours[i][port.role],
                  testing::Pointwise(testing::DoubleNear(list[i].tolerance),
                                     theirs[i].at(port.role).get<std::vector<double>>()))
          << port.role << " of " << nodes[i]["op"] << nodes[i]["attrs"];
    }
  }
}

TEST(GradientLimits, OweDiffShiftExactlyOnTheWitness) {
  EXPECT_THAT(Evaluated(lnorm_gradient({}, {300}, {7}), "witness").bounds.at("diff_shift"),
              Each(0));
  EXPECT_THAT(Evaluated(bnorm_gradient({}, {9, 5, 700}, "axb"), "witness").bounds.at("diff_shift"),
              Each(0));
}

// One term of +-1 moves each result by scale * r / n, which is about 1 / n.
TEST(GradientLimits, ShowOneLostTermInALongRow) {
  constexpr int64_t n = 4096;
  const Evaluated e(lnorm_gradient({}, {2}, {n}), "signs");
  const std::vector<double>& bounds = e.bounds.at("dst");
  EXPECT_GT(std::ranges::count_if(bounds, [](double bound) { return bound < 1.0 / n; }), n);
}

TEST(GradientLimits, ShowARoundedSumInALongSoftmax) {
  const Evaluated e(one_op("softmax_bwd", {}, {{"fwd_dst", {8192}}, {"diff_dst", {8192}}}),
                    "sparse");
  for (size_t i = 0; i < 8192; ++i)
    ASSERT_LT(e.bounds.at("dst")[i], 0x1p-13 * std::abs(e["dst"][i]));
}

TEST(GradientLimits, DoNotDependOnTheSimdTarget) {
  const Graph graph = lnorm_gradient({}, {19}, {700});
  const Evaluated first(graph, "varied");
  on_every_target([&](const char* target) {
    const Evaluated again(graph, "varied");
    for (const auto& [role, bounds] : first.bounds) {
      EXPECT_TRUE(same_bits(again[role], first[role])) << role << " on " << target;
      EXPECT_TRUE(same_bits(again.bounds.at(role), bounds)) << role << " on " << target;
    }
  });
}

TEST(GradientShapes, AreChecked) {
  const Input src{"src", {2, 6}};
  const Input diff_dst{"diff_dst", {2, 6}};
  EXPECT_THROW(one_op("lnorm_bwd", {}, {src, diff_dst, {"var", {2}}}), InputError);
  EXPECT_THROW(one_op("bnorm_bwd", {}, {src, diff_dst, {"mean", {2}}, {"var", {2}}}), InputError);
  EXPECT_THROW(one_op("softmax_bwd", {}, {{"fwd_dst", {2, 5}}, diff_dst}), InputError);
  EXPECT_THROW(one_op("eltwise_bwd", {{{"alg", "mish"}}}, {{"fwd_dst", {2, 6}}, diff_dst}),
               InputError);
  EXPECT_THROW(one_op("eltwise_bwd", {{{"alg", "round"}}}, {src, diff_dst}), Unsupported);
  EXPECT_THROW(one_op("gnorm", {{{"groups", "4"}}}, {src}), InputError);
}

}  // namespace
}  // namespace ulpgate::test
