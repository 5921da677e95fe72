#include <gmock/gmock.h>

#include <cmath>

#include "core/text.hpp"
#include "reference/recipe.hpp"
#include "tests/numerics/evaluated.hpp"
#include "tests/numerics/exact.hpp"

// The ops that combine elements, against MPFR.
namespace ulpgate::test {
namespace {

using testing::Each;

// The index of an element in a tensor that broadcasts to its shape.
int64_t index_in(const Dims& dims, const Dims& at) {
  int64_t index = 0;
  for (size_t axis = 0; axis < dims.size(); ++axis)
    index = index * dims[axis] + at[axis] % dims[axis];
  return index;
}

// The row-major indices of each group's members.
std::vector<Dims> groups_of(const Dims& dims, const Dims& axes) {
  Dims kept = dims;
  for (const int64_t axis : axes) kept[axis] = 1;
  std::vector<Dims> groups(element_count(kept));
  for (int64_t i = 0; i < element_count(dims); ++i)
    groups[index_in(kept, coordinates_of(i, dims))].push_back(i);
  return groups;
}

void expect_close(double got, const Exact& want, double scale = 0) {
  EXPECT_NEAR(got, want.rounded(), 1e-12 * (std::abs(want.rounded()) + scale));
}

struct Walk {
  Dims dims;
  Dims axes;
  std::string tag;
};

// One for each way in which groups are walked.
std::vector<Walk> walks() {
  return {{{3, 700}, {1}, "ab"},          {{700, 3}, {1}, "ab"},
          {{200, 3}, {0}, "ab"},          {{5, 601}, {0}, "ab"},
          {{4, 19, 30}, {0, 2}, "abc"},   {{4, 19, 30}, {0, 2}, "acb"},
          {{3, 4, 5, 6}, {1, 3}, "dbac"}, {{40'000}, {0}, "a"}};
}

void check_matmul(const Input& src, const Input& wei, const Dims& bias, const std::string& fill) {
  const Graph graph = one_op("matmul", {}, {src, wei, {"bias", bias}});
  const Evaluated e(graph, fill);
  const Dims& dims = graph.tensors.back().dims;
  // A stride that is coprime with the tiles visits all kinds of places.
  for (int64_t i = element_count(dims) - 1; i >= 0; i -= 1 + element_count(dims) / 211) {
    Dims in_src = coordinates_of(i, dims);
    Dims in_wei = in_src;
    Exact sum = e["bias"][index_in(bias, in_src)];
    double magnitude = std::abs(sum.rounded());
    for (int64_t k = 0; k < src.dims.back(); ++k) {
      in_src.back() = in_wei[dims.size() - 2] = k;
      const Exact term =
          Exact(e["src"][index_in(src.dims, in_src)]) * e["wei"][index_in(wei.dims, in_wei)];
      sum = sum + term;
      magnitude += std::abs(term.rounded());
    }
    expect_close(e["dst"][i], sum, magnitude);
    // The cheap bound on sum|term| is never too small, nor much too large.
    const double limit = static_cast<double>(src.dims.back() + 2) * 0x1p-23 * magnitude;
    EXPECT_GE(e.bounds.at("dst")[i], limit * 0.9);
    EXPECT_LE(e.bounds.at("dst")[i], limit * 4);
  }
}

TEST(Matmul, MatchesMpfrAndBoundsItsTerms) {
  check_matmul({"src", {21, 300}}, {"wei", {300, 53}, DType::bf16}, {1, 53}, "normal");
  check_matmul({"src", {520, 40}, DType::f16, "ba"}, {"wei", {40, 530}, DType::f32, "ba"}, {520, 1},
               "uniform");
  check_matmul({"src", {2, 1, 70, 33}}, {"wei", {1, 3, 33, 2}}, {2, 1, 1, 2}, "normal");
  check_matmul({"src", {1, 131}}, {"wei", {131, 300}}, {1, 1}, "normal");
  check_matmul({"src", {9, 200}}, {"wei", {200, 31}}, {1, 31}, "tiny");
}

TEST(Matmul, MeasuresTheTermsOfUnevenData) {
  Graph graph = one_op("matmul", {}, {{"src", {5, 64}}, {"wei", {64, 7}}});
  graph.tensors[0].fill = "exponents";
  const Evaluated e(graph, "tiny");
  for (int64_t i = 0; i < 35; ++i) {
    double magnitude = 0;
    for (int64_t k = 0; k < 64; ++k)
      magnitude += std::abs(e["src"][i / 7 * 64 + k] * e["wei"][k * 7 + i % 7]);
    if (magnitude < 1e38) {
      EXPECT_NEAR(e.bounds.at("dst")[i] / magnitude, 65 * 0x1p-23, 1e-12);
    }
  }
}

TEST(Witness, LeavesNoRoomForError) {
  for (const DType dtype : {DType::f32, DType::f16, DType::bf16}) {
    for (const int64_t k : {1, 2, 3, 16, 512, 14'336}) {
      const Graph matmul = one_op("matmul", {}, {{"src", {9, k}, dtype}, {"wei", {k, 5}, dtype}});
      for (const char* fill : {"witness", "single-src", "single-wei"}) {
        EXPECT_THAT(Evaluated(matmul, fill).bounds.at("dst"), Each(0)) << fill << " " << k;
      }
      const Graph sum = one_op("reduce", {{{"axes", "1"}}}, {{"src", {9, k}, dtype}});
      EXPECT_THAT(Evaluated(sum, "witness").bounds.at("dst"), Each(0)) << k;
    }
  }
}

Exact reduced(const std::string& alg, const std::vector<double>& src, const Dims& members) {
  Exact total = alg == "mul" ? 1 : alg == "max" || alg == "min" ? src[members[0]] : 0;
  for (const int64_t i : members) {
    const Exact x = src[i];
    if (alg == "max" || alg == "min") total = total.with(alg == "max" ? mpfr_max : mpfr_min, x);
    if (alg == "mul") total = total * x;
    if (alg == "sum" || alg == "mean") total = total + x;
    if (alg.starts_with("norm")) total = total + (x * x * x).map(mpfr_abs);
  }
  if (alg == "mean") return total / static_cast<double>(members.size());
  if (!alg.starts_with("norm")) return total;
  total = total.with(alg.ends_with("sum") ? mpfr_add : mpfr_max, 4.5);
  return alg.contains("power") ? total : total.map(mpfr_cbrt);
}

TEST(Reduce, MatchesMpfr) {
  for (const std::string alg : {"sum", "mean", "max", "min", "mul", "norm_lp_sum", "norm_lp_max",
                                "norm_lp_power_p_sum", "norm_lp_power_p_max"}) {
    for (const auto& [dims, axes, tag] : walks()) {
      const Attrs attrs{{{"alg", alg}, {"axes", join(axes, ",")}, {"p", "3"}, {"eps", "4.5"}}};
      const Evaluated e(one_op("reduce", attrs, {{"src", dims, DType::f32, tag}}),
                        alg == "mul" ? "factors" : "normal");
      SCOPED_TRACE(alg + " " + to_string(dims));
      size_t group = 0;
      for (const Dims& members : groups_of(dims, axes)) {
        expect_close(e["dst"][group++], reduced(alg, e["src"], members), 1);
      }
    }
  }
}

void check_norm(const Evaluated& e, const Dims& dims, const Dims& axes, const Dims& affine,
                bool rms) {
  size_t group = 0;
  for (const Dims& members : groups_of(dims, axes)) {
    Exact mean = rms ? 0 : reduced("mean", e["src"], members);
    Exact var;
    for (const int64_t i : members) {
      var = var + (e["src"][i] - mean) * (e["src"][i] - mean) / static_cast<double>(members.size());
    }
    if (!e.bounds.contains("var")) {
      mean = e["mean"][group];
      var = e["var"][group];
    }
    if (!rms) expect_close(e["mean"][group], mean, 1);
    expect_close(e["var"][group++], var);
    for (const int64_t i : members) {
      const int64_t j = index_in(affine, coordinates_of(i, dims));
      const Exact normalised = (e["src"][i] - mean) / (var + 1e-5F).map(mpfr_sqrt);
      expect_close(e["dst"][i], normalised * e["scale"][j] + e["shift"][j], 10);
    }
  }
}

TEST(Norms, MatchMpfr) {
  const Dims dims{3, 7, 90};
  const std::vector<std::string> all{"dst", "mean", "var"};
  for (const std::string tag : {"abc", "acb", "cba"}) {
    for (const char* fill : {"varied", "exact-sum"}) {
      const Input src{"src", dims, DType::f32, tag};
      const std::vector<Input> layer{src, {"scale", {90}}, {"shift", {90}}};
      check_norm({one_op("lnorm", {}, layer, all), fill}, dims, {2}, {1, 1, 90}, false);
      check_norm({one_op("lnorm", {{{"rms", "true"}}}, layer, {"dst", "var"}), fill}, dims, {2},
                 {1, 1, 90}, true);
      check_norm(
          {one_op("lnorm", {{{"axis", "1"}}}, {src, {"scale", {7, 90}}, {"shift", {7, 90}}}, all),
           fill},
          dims, {1, 2}, {1, 7, 90}, false);
      std::vector<Input> batch{src, {"scale", {7}}, {"shift", {7}}};
      check_norm({one_op("bnorm", {}, batch, all), fill}, dims, {0, 2}, {1, 7, 1}, false);
      batch.insert(batch.end(), {{"mean", {7}}, {"var", {7}}});
      check_norm({one_op("bnorm", {}, batch), fill}, dims, {0, 2}, {1, 7, 1}, false);
    }
  }
}

TEST(Norms, ExactMomentsHaveAWholeMean) {
  for (const int64_t n : {1, 3, 300, 70'001}) {
    const Graph graph = one_op("lnorm", {}, {{"src", {4, n}, DType::bf16}}, {"dst", "mean"});
    EXPECT_THAT(Evaluated(graph, "exact-moments")["mean"], Each(1)) << n;
  }
}

TEST(Softmax, MatchesMpfr) {
  for (const auto& [dims, axes, tag] : walks()) {
    const std::string axis = std::to_string(axes[0]);
    const std::vector<Input> src{{"src", dims, DType::f32, tag}};
    const Evaluated plain(one_op("softmax", {{{"axis", axis}}}, src, {"dst", "stats"}),
                          "normal:std=9");
    const Evaluated log(one_op("softmax", {{{"axis", axis}, {"alg", "logsoftmax"}}}, src),
                        "normal:std=9");
    size_t group = 0;
    for (const Dims& members : groups_of(dims, {axes[0]})) {
      Exact sum;
      for (const int64_t i : members) sum = sum + Exact(plain["src"][i]).map(mpfr_exp);
      const Exact stats = sum.map(mpfr_log);
      expect_close(plain["stats"][group++], stats, 1);
      for (const int64_t i : members) {
        expect_close(plain["dst"][i], Exact(plain["src"][i]).map(mpfr_exp) / sum);
        expect_close(log["dst"][i], plain["src"][i] - stats, 1);
      }
    }
  }
}

}  // namespace
}  // namespace ulpgate::test
