#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <mutex>

#include "core/float_math.hpp"
#include "harness/fill/fill.hpp"
#include "harness/verdict/direct.hpp"
#include "harness/verdict/keeper.hpp"
#include "tests/drivers/expand.hpp"

namespace ulpgate::test {
namespace {

// Shares of dst's elements.
struct Census : Sink {
  explicit Census(const Tensor& dst)
      : dtype(dst.dtype), share(1.0 / static_cast<double>(dst.count())) {}

  void open(const Dims& /*order*/) override {}
  void take(int64_t /*first*/, int64_t count, Estimates estimates) override {
    const std::lock_guard lock(mutex);
    for (int64_t i = 0; i < count; ++i) {
      const double stored = round_to(dtype, estimates.value[i]);
      const bool is_inside = stored != 0 && stored > info(dtype).lowest && stored < info(dtype).max;
      if (is_inside && estimates.bound[i] < std::abs(stored) / 8) telling += share;
      if (estimates.bound[i] <= 0x1p-40) exact += share;
    }
  }

  DType dtype;
  double share;
  double telling = 0;  // Neither saturated nor zero, and closely bounded
  double exact = 0;
  std::mutex mutex;
};

void for_each_fill(const std::string& problem,
                   const std::function<void(const std::string&, const Census&)>& check) {
  Case test = case_of(problem);
  Contract contract;
  contract.apply(test.contract);
  for (const DefaultFill& fill : default_fills(test.graph, {})) {
    if (fill.fill.name == "repeat") continue;
    test.fill = fill.fill;
    Values values = fill_inputs(test, contract, 0, test.graph).values;
    Census census(test.graph.result());
    evaluate_directly(test.graph, {contract}, values, [&](TensorId) { return &census; });
    SCOPED_TRACE(problem + " --fill=" + test.fill.name);
    check(test.fill.name, census);
  }
}

const std::vector<std::string> matmuls{
    "--dt=u8:s8:s8",
    "--dt=u8:s8:s32 --bia-dt=s32",
    "--dt=u8:u8:u8",
    "--dt=s8:s8:f16",
    "--dt=s8:u8:f32 --attr-scales=src:per_ocic:f16:1x32+wei:per_ocic:f16:32x1",
    "--dt=u8:s8:u8 --attr-scales=src:common:0.25+wei:common:0.5+dst:common:2",
    "--dt=u8:s8:s8 --attr-scales=wei:per_oc --bia-dt=f32",
    "--dt=s8:s8:s8 --attr-zero-points=src:common:1+wei:common:-1+dst:common:2",
    "--dt=u8:s8:f32 --attr-zero-points=src:common:1+wei:per_ocic:s8:32x1",
    "--dt=bf16:s8:bf16 --attr-fpmath=bf16:true",
    "--dt=bf16:u4:bf16 --attr-fpmath=bf16:true --attr-scales=wei:per_ocic:bf16:32x1 "
    "--attr-zero-points=wei:per_ocic:u4:32x1",
    "--dt=f16:s4:f16 --attr-fpmath=f16:true --attr-scales=wei:common:2 "
    "--attr-zero-points=wei:common:2",
    "--dt=f32:u8:f16 --attr-fpmath=strict:true",
    "--dt=f32:f32:s8",
    "--dt=f16:f16:u8",
    "--dt=f8_e4m3",
    "--dt=f8_e5m2 --bia-dt=f32",
    "--dt=f8_e4m3:f8_e5m2:f32",
    "--dt=f8_e4m3:f8_e4m3:bf16 --contract=acc=14:promote=128",
    "--dt=f8_e4m3:f8_e4m3:f32 --attr-scales=src:per_tensor:e8m0:1x32+wei:per_tensor:e8m0:32x1",
    "--dt=f4_e2m1:f4_e2m1:bf16 "
    "--attr-scales=src:per_tensor:f8_e4m3:1x16+wei:per_tensor:f8_e4m3:16x1",
    "--dt=f4_e2m1",
    "--dt=f32 --attr-scales=src:common:0.25+wei:per_oc+dst:common:2"};

TEST(CodedFills, KeepAMatmulsResultsInRangeAndItsWitnessExact) {
  for (const std::string& options : matmuls) {
    for (const char* shapes : {"9x32:32x11", "9x4096:4096x11"}) {
      for_each_fill(fmt::format("--matmul {} {}", options, shapes), [&](const std::string& fill,
                                                                        const Census& census) {
        if (fill == "witness") {
          EXPECT_NEAR(census.exact, 1, 1e-9);
        }
        // Integers saturate on purpose under one-signed, as an unscaled byte does under full-range.
        // A long sum that rounds has a wide limit.
        const bool is_bare_byte = info(census.dtype).bytes == 1 && !options.contains("scales");
        const bool saturates = fill == "one-signed" || (fill == "full-range" && is_bare_byte);
        const bool is_short = shapes == std::string("9x32:32x11");
        if (fill == "witness" || fill.starts_with("single") || (is_short && !saturates)) {
          EXPECT_GT(census.telling, 0.25);
        }
      });
    }
  }
}

TEST(CodedFills, GiveEveryNarrowProblemAFillThatItsDstCanShow) {
  for (const char* problem :
       {"--reduce --sdt=s8 --ddt=s8 64x3000:64x1", "--reduce --sdt=u8 --ddt=u8 64x3000:64x1",
        "--reduce --alg=mean --sdt=s8 --ddt=s8 64x300:64x1",
        "--reduce --alg=max --sdt=u8 --ddt=u8 64x300:64x1",
        "--reduce --alg=mul --sdt=s8 --ddt=s8 64x300:64x1",
        "--reduce --alg=norm_lp_sum --p=2 --sdt=s8 --ddt=s8 64x300:64x1",
        "--reduce --sdt=f8_e4m3 --ddt=f8_e4m3 64x300:64x1",
        "--reduce --sdt=f32 --ddt=s8 64x300:64x1",
        "--reorder --sdt=f32 --ddt=s8 --attr-scales=dst:per_dim_1 16x64",
        "--reorder --sdt=s8 --ddt=f8_e4m3 --attr-scales=src:common:4+dst:common:2 16x64",
        "--reorder --sdt=s32 --ddt=s8 --attr-scales=src:per_dim_0 16x64",
        "--reorder --sdt=f32 --ddt=f4_e2m1 16x64",
        "--binary --alg=mul --sdt=s8:s8 --ddt=s8 16x64:16x64",
        "--binary --sdt=u8:u8 --ddt=u8 --attr-scales=src:common:0.5+src1:common:0.25 16x64:1x64"}) {
    double best = 0;
    for_each_fill(problem, [&](const std::string& /*fill*/, const Census& census) {
      best = std::max(best, census.telling);
    });
    EXPECT_GT(best, 0.8) << problem;
  }
}

TEST(EveryValue, IsDrawnAsOftenAsTheLargestInputNeeds) {
  Case test = case_of("--eltwise --dt=bf16 --attr-post-ops=add:f32:common 128x128");
  test.fill = {"every-value"};
  EXPECT_EQ(fill_inputs(test, Contract(), 0, test.graph).draws_wanted, 4);
}

TEST(CodedMatmul, HasTheValueOfItsDefinition) {
  Case test = case_of(
      "--matmul --dt=u8:s4:f32 --wtag=ba --bia-dt=f32 "
      "--attr-scales=src:per_ocic:f16:1x32+wei:per_ocic:bf16:16x1+dst:common:3 "
      "--attr-zero-points=src:common:5+wei:per_ocic:s4:32x1+dst:common:-2 5x64:64x6");
  test.fill = {"in-range"};
  Values values = fill_inputs(test, {}, 0, test.graph).values;
  const auto at = [&](const char* name, int64_t index) {
    return values[test.graph.find(name).value()]->view().get(index);
  };
  std::vector<double> wanted;
  for (int64_t i = 0; i < 30; ++i) {
    const auto [m, n] = std::div(i, int64_t{6});
    double sum = at("bias", n);
    for (int64_t k = 0; k < 64; ++k) {
      sum += (at("src", m * 64 + k) - 5) * at("src_scale", m * 2 + k / 32) *
             (at("wei", k * 6 + n) - at("wei_zero_point", k / 32 * 6 + n)) *
             at("wei_scale", k / 16 * 6 + n);
    }
    wanted.push_back(sum / 3 - 2);
  }
  std::vector<double> got(30);
  Keeper keeper({DType::f64, {5, 6}, {6, 1}, reinterpret_cast<std::byte*>(got.data())});
  evaluate_directly(test.graph, {}, values, [&](TensorId) { return &keeper; });
  for (size_t i = 0; i < got.size(); ++i)
    EXPECT_NEAR(got[i], wanted[i], 1e-12 * std::abs(wanted[i]));
  EXPECT_NE(wanted[0], wanted[1]);
}

}  // namespace
}  // namespace ulpgate::test
