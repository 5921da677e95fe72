#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>

#include "core/dims.hpp"
#include "core/text.hpp"
#include "tests/support/command.hpp"
#include "tests/support/temp_dir.hpp"

// No driver composes ops freely, so only such graphs meet every op with every kind of operand.
namespace ulpgate::test {
namespace {

class RandomGraph {
 public:
  explicit RandomGraph(uint32_t seed) : engine_(seed), usual_type_(pick("f32 f32 bf16 f16")) {
    const Dims dims{extent(), std::max<int64_t>(extent(), 4)};
    tensors_.push_back({input(dims), dims});
    for (size_t count = 2 + below(4); count > 0; --count) add_op();
  }

  std::string json() const {
    return fmt::format(R"({{"ulpgate_graph": 1, "inputs": {{{}}}, "ops": [{}]}})",
                       join(inputs_, ", "), join(ops_, ", "));
  }

 private:
  struct Named {
    std::string name;
    Dims dims;
  };

  size_t below(size_t bound) { return engine_() % bound; }
  std::string pick(std::string_view words) {
    const std::vector<std::string> list = split(words, ' ');
    return list[below(list.size())];
  }
  int64_t extent() { return parse_integer(pick("1 3 4 8 17 32 130")); }
  std::string type() {
    return below(3) > 0 ? usual_type_ : pick("f32 f32 f32 bf16 f16 s8 u8 s32 f8_e4m3 f8_e5m2");
  }

  std::string input(const Dims& dims) {
    std::string name = fmt::format("x{}", inputs_.size());
    inputs_.push_back(
        fmt::format(R"("{}": {{"shape": "{}", "type": "{}"}})", name, to_string(dims), type()));
    return name;
  }

  // An earlier tensor of this shape, or a new input.
  std::string operand(const Dims& dims) {
    const Named& earlier = tensors_[below(tensors_.size())];
    return earlier.dims == dims && below(3) > 0 ? earlier.name : input(dims);
  }

  void add_op() {
    auto [src, dims] = tensors_[below(5) > 0 ? tensors_.size() - 1 : below(tensors_.size())];
    const std::string op = pick(
        "matmul reduce lnorm bnorm softmax eltwise eltwise eltwise binary binary select quantize "
        "dequantize reorder transpose");
    std::string ports = fmt::format(R"("src": "{}")", src);
    const auto add_port = [&](std::string_view role, const Dims& of) {
      ports += fmt::format(R"(, "{}": "{}")", role, operand(of));
    };
    const auto alg = [&](std::string_view words) {
      return fmt::format(R"("alg": "{}")", pick(words));
    };
    std::string attrs;
    if (op == "matmul") {
      const int64_t depth = std::exchange(dims[1], extent());
      add_port("wei", {depth, dims[1]});
    } else if (op == "reduce") {
      attrs = alg("sum mean max mul norm_lp_sum") + R"(, "axes": [1])";
      dims[1] = 1;
    } else if (op == "softmax") {
      attrs = alg("softmax logsoftmax");
    } else if (op == "eltwise") {
      attrs = alg(
          "abs exp log sqrt square tanh logistic gelu_erf mish round relu elu swish soft_relu pow");
      attrs += R"(, "beta": )" + pick("-1 0.5 3");
    } else if (op == "binary") {
      attrs = alg("add sub mul div div max prelu ge eq");
      add_port("src1", dims);
    } else if (op == "select") {
      add_port("src1", dims);
      add_port("cond", dims);
    } else if (op.ends_with("quantize")) {
      add_port("scale", dims);
      if (below(4) == 0) add_port("zero_point", dims);
    } else if (op == "transpose") {
      attrs = R"("perm": [1, 0])";
      std::swap(dims[0], dims[1]);
    }
    const std::string name = fmt::format("y{}", ops_.size());
    const std::string result_type =
        op == "transpose" ? "" : fmt::format(R"(, "type": "{}")", type());
    ops_.push_back(
        fmt::format(R"({{"name": "{}", "op": "{}", "inputs": {{{}}}, "attrs": {{{}}}{}}})", name,
                    op, ports, attrs, result_type));
    tensors_.push_back({name, dims});
  }

  std::mt19937 engine_;
  std::string usual_type_;
  std::vector<std::string> inputs_;
  std::vector<std::string> ops_;
  std::vector<Named> tensors_;
};

class RandomGraphs : public testing::TestWithParam<std::string> {};

TEST_P(RandomGraphs, PassACorrectKernel) {
  constexpr size_t count = 600;
  const TempDir folder;
  std::string batch = "--graph\n";
  // These meet an equality, a pole or a tie exactly, which random errors miss.
  std::vector<uint32_t> seeds{664, 1392, 2127, 4671, 5018, 5205, 6445, 8241};
  for (uint32_t seed = 0; seed < count; ++seed) seeds.push_back(seed);
  for (const uint32_t seed : seeds) {
    folder.write(fmt::format("{}.json", seed), RandomGraph(seed).json());
    batch += fmt::format("--case={}.json\n", seed);
  }
  folder.write("batch", batch);
  const Outcome outcome = run_ulpgate("--backend=" + GetParam() + " --batch=batch", folder.path());
  EXPECT_GT(outcome.count(Status::passed), 2 * count) << outcome.err;
  for (const Result& result : outcome.results) {
    if (result.status == Status::passed || result.status == Status::skipped) continue;
    ADD_FAILURE() << result.repro << ": " << result.detail << "\n"
                  << read_file(folder.path(split(result.repro, '=').back()));
  }
}

INSTANTIATE_TEST_SUITE_P(, RandomGraphs,
                         testing::Values("model",
                                         "model:fuse=true:order=serial:acc-rounding=truncate:div="
                                         "reciprocal:flush=f32:norm=affine:fp8-overflow=nonfinite"),
                         [](const auto& setting) {
                           return setting.index == 0 ? "plain" : "unusual";
                         });

}  // namespace
}  // namespace ulpgate::test
