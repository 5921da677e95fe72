#include <algorithm>
#include <span>

#include "backends/model/zoo.hpp"
#include "tests/causes/named.hpp"
#include "tests/python/python_test.hpp"

namespace ulpgate::test {
namespace {

struct Rewritten {
  std::string_view fault;  // Its name in the zoo, and in faulty_kernels.py
  std::string_view problem;
};

constexpr Rewritten rewritten[] = {
    {"acc-bf16", "--reduce --alg=mean --dt=bf16 5x90:5x1"},
    {"operands-tf32", "--matmul 5x43:43x7"},
    {"store-truncates", "--matmul --dt=bf16 5x43:43x7"},
    {"f16-results-flushed", "--matmul --dt=f16 5x43:43x7"},
    {"last-term-lost", "--lnorm 5x43"},
    {"tail-added-twice", "--matmul 5x43:43x7"},
    {"wei-strides-ignored", "--matmul --wtag=ba 5x43:43x7"},
    {"dst-times-zero", "--matmul 5x43:43x7"},
    {"last-element-unwritten", "--softmax 5x43"},
    {"max-starts-at-zero", "--reduce --alg=max 5x43:5x1"},
    {"mean-counts-padding", "--reduce --alg=mean 5x43:5x1"},
    {"variance-over-n-minus-1", "--lnorm 5x430"},
    {"one-pass-variance", "--lnorm 5x430"},
    {"eps-outside-root", "--lnorm --eps=1e-5 5x43"},
    {"rsqrt-12-bits", "--lnorm 5x43"},
    {"softmax-without-max", "--softmax 5x43"},
    {"relu-drops-nan", "--eltwise --alg=relu 5x43"},
    {"logistic-overflows", "--eltwise --alg=logistic 5x43"},
    {"inverse-permutation", "--reshape-transpose --dt=bf16 --perm=1x2x0 9x9x9"},
};

// In faulty_quantized_kernels.py.
constexpr Rewritten quantized[] = {
    {"pairs-saturate-s16", "--matmul --dt=u8:s8:s32 5x43:43x7"},
    {"integers-added-in-f32", "--matmul --dt=u8:s8:s32 2x4099:4099x3"},
    {"u8-read-as-s8", "--matmul --dt=u8:s8:f32 5x43:43x7"},
    {"s4-not-sign-extended", "--matmul --dt=f32:s4:f32 5x43:43x7"},
    {"nibbles-swapped", "--matmul --dt=f32:u4:f32 5x43:43x6"},
    {"e4m3-read-with-bias-8", "--matmul --dt=f8_e4m3:f8_e4m3:f32 5x43:43x7"},
    {"e8m0-off-by-one",
     "--matmul --dt=f32:f8_e4m3:f32 --attr-scales=wei:per_tensor:e8m0:32x1 5x64:64x7"},
    {"zero-point-lost", "--matmul --dt=u8:s8:f32 --attr-zero-points=src:common:3 5x43:43x7"},
    {"zero-point-sign", "--matmul --dt=u8:s8:f32 --attr-zero-points=src:common:3 5x43:43x7"},
    {"scale-in-bf16", "--matmul --dt=f32:s8:f32 --attr-scales=wei:per_oc 5x43:43x7"},
    {"scale-of-first-channel", "--matmul --dt=f32:s8:f32 --attr-scales=wei:per_oc 5x43:43x7"},
    {"quantize-ties-away", "--reorder --ddt=s8 --attr-scales=dst:per_dim_1 5x43"},
    {"quantize-wraps", "--reorder --ddt=u8 --attr-scales=dst:per_dim_1 5x43"},
};

constexpr std::pair<const char*, std::span<const Rewritten>> files[] = {
    {"tests/causes/faulty_kernels.py", rewritten},
    {"tests/causes/faulty_quantized_kernels.py", quantized}};

class PythonFaults : public PythonTest {
 protected:
  void SetUp() override { require("numpy ml_dtypes"); }

  // `body` is that of a matmul kernel.
  Outcome run_matmul(const std::string& body, const std::string& fills) const {
    folder_.write("kernel.py", "import os, numpy as np\ndef matmul(node, src, wei):\n" + body);
    return run_ulpgate("--backend=python:file=kernel.py --matmul --fill=" + fills + " 5x43:43x7",
                       folder_.path());
  }
};

TEST_F(PythonFaults, GetTheCausesOfTheZoo) {
  for (const auto& [file, faults] : files) {
    for (const auto& [fault, problem] : faults) {
      SCOPED_TRACE(fault);
      const auto* specimen = std::ranges::find(model::zoo, fault, &model::Specimen::name);
      ASSERT_NE(specimen, std::end(model::zoo));
      const Outcome outcome = run_ulpgate("--backend=python:file=" + source_path(file) + ":fault=" +
                                          std::string(fault) + " " + std::string(problem));
      EXPECT_EQ(outcome.status, 1) << outcome;
      expect_named(outcome, specimen->causes);
    }
  }
}

TEST_F(PythonFaults, AreAllThatFails) {
  for (const auto& [file, faults] : files) {
    std::string arguments = "--backend=python:file=" + source_path(file);
    for (const Rewritten& each : faults) arguments += " --reset " + std::string(each.problem);
    const Outcome outcome = run_ulpgate(arguments);
    EXPECT_EQ(outcome.status, 0) << outcome;
  }
}

TEST_F(PythonFaults, OfNoKnownKindGetNoCause) {
  const Outcome outcome =
      run_matmul("  y = src @ wei\n  return y + y * np.sin(y * 999) / 99\n", "uniform");
  ASSERT_EQ(outcome.count(Status::failed), 1) << outcome;
  EXPECT_EQ(outcome.results[0].cause, "beyond-limit");
  EXPECT_THAT(outcome.results[0].detail, testing::HasSubstr("the cause is unknown"));
}

TEST_F(PythonFaults, ThatAlwaysRoundOneWayAreNoConstantFactor) {
  folder_.write("up.py",
                "import numpy as np\ndef matmul(node, src, wei):\n"
                "  y = src.astype('f') @ wei.astype('f')\n"
                "  up = ((y.view('I') + 0xffff) & 0xffff0000).view('f')\n"
                "  return np.where(np.isnan(y), y, up).astype(node.dtype)\n");
  const Outcome outcome =
      run_ulpgate("--backend=python:file=up.py --matmul --dt=bf16 5x43:43x7", folder_.path());
  EXPECT_EQ(outcome.status, 1) << outcome;
  expect_named(outcome, "directed-rounding");
}

TEST_F(PythonFaults, ThatDieWhileTheCauseIsSoughtKeepTheirResult) {
  // Crafted sums are mostly zeros, and the interpreter's parent is the worker.
  const Outcome outcome = run_matmul(
      "  if (src == 0).mean() > 0.5: os.kill(os.getppid(), 9)\n"
      "  return src[:, 1:] @ wei[1:]\n",
      "uniform,normal");
  ASSERT_EQ(outcome.count(Status::failed), 2) << outcome;
  for (const Result& result : outcome.results) {
    EXPECT_EQ(result.cause, "beyond-limit");
    EXPECT_THAT(result.detail, testing::HasSubstr("cut short"));
    EXPECT_GT(result.outputs.at(0).wrong, 0);
  }
}

}  // namespace
}  // namespace ulpgate::test
