#include "tests/python/python_test.hpp"

namespace ulpgate::test {
namespace {

class Torch : public PythonTest {
  void SetUp() override { require("numpy ml_dtypes torch"); }
};

TEST_F(Torch, RunsEveryDriver) {
  const Outcome outcome = run_ulpgate(
      "--backend=torch"
      " --matmul --fill=normal --dt=f32,bf16 --bia-dt=undef,bf16 --attr-post-ops=,sum:2+relu"
      " 7x33:33x5 2x1x7x33:1x3x33x5"
      " --reduce --fill=uniform --alg=sum,mean,max,min,mul,norm_lp_sum 3x4x5:1x4x1"
      " --lnorm --fill=normal --dt=f32,bf16 --flags=,CH,CM 3x4x33"
      " --bnorm --fill=normal --dt=f32,bf16 --tag=abx,axb --flags=CH,CHR,GCH mb4ic5ih6"
      " --softmax --fill=normal --alg=softmax,logsoftmax 3x33"
      " --eltwise --fill=normal --alg=gelu_tanh,elu,hardswish --alpha=0.5 --beta=0.25 3x33"
      " --binary --fill=normal --alg=div,ge 3x33:1x33"
      " --reorder --fill=normal --sdt=f32 --ddt=bf16,s8 --dtag=ba 3x33"
      " --reshape-transpose --fill=index --shape=3x11x3 --perm=1x0x2 3x33"
      " --gnorm --fill=varied --tag=abx,axb --flags=CH g3mb2ic9ih5"
      " --lnorm --dir=BWD_DW --fill=varied --flags=CH 3x4x33"
      " --bnorm --dir=BWD_DW --fill=varied --dt=f32,bf16 --flags=CH,GCHA mb4ic5ih6"
      " --softmax --dir=BWD_D --fill=normal --alg=softmax,logsoftmax 3x33"
      " --eltwise --dir=BWD_D --fill=normal --alg=gelu_tanh,tanh_dst 3x33"
      " --matmul --fill=normal --dt=u8:s8:s32,f8_e4m3:f8_e4m3:bf16 7x33:33x5"
      " --dt=s8:s8:u8,f32:s8:f32 --attr-scales=wei:per_oc 7x33:33x5"
      " --dt=f32:u4:f32 --attr-scales=wei:per_ocic:f32:32x1 7x64:64x16"
      " --reorder --fill=normal --sdt=f32,u8 --ddt=s8,f8_e5m2 --attr-scales=dst:per_dim_1 3x33");
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.count(Status::skipped), 0) << outcome;
}

TEST_F(Torch, RunsGraphsWhole) {
  const Outcome outcome = run_ulpgate(
      "--backend=torch --graph --dt=f32,bf16 --fill=balanced --case=decoder_block_small.json "
      "--case=bnorm_add_relu.json --case=broadcast_matmul.json",
      source_path("cases"));
  EXPECT_EQ(outcome.count(Status::passed), 6) << outcome;
  for (const Result& result : outcome.results) EXPECT_FALSE(result.op_by_op);
}

TEST_F(Torch, CompilesAGraphOnceForAllItsInputs) {
  const Outcome outcome = run_ulpgate(
      "--backend=torch:compile=true --graph --dt=bf16 --fill=repeat --case=attention_small.json");
  ASSERT_EQ(outcome.count(Status::passed), 1) << outcome;
  EXPECT_EQ(outcome.results[0].implementation, "torch.compile");
  EXPECT_FALSE(outcome.results[0].op_by_op);
}

TEST_F(Torch, RunsTheTritonExampleInItsInterpreter) {
  require("triton");
  if (IsSkipped()) return;
  const Outcome outcome =
      run_shell("TRITON_INTERPRET=1 " + ulpgate_path() +
                " --backend=python:file=" + source_path("examples/triton_kernels.py") +
                " --matmul --fill=witness 5x70:70x3 --softmax --fill=normal 3x33"
                " --graph --dt=f16 --fill=balanced --case=attention_small.json");
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out, testing::HasSubstr("tests:3 passed:3"));
}

// The pinned version has these faults, which docs/findings.md describes.
TEST_F(Torch, ShowsItsKnownFaults) {
  const Outcome outcome = run_ulpgate(
      "--backend=torch:threads=2"
      " --reduce --dt=bf16 --fill=witness 65536:1 --alg=mul --fill=factors 3x40x5:1x40x1"
      " --bnorm --dt=bf16 --fill=varied mb4ic5ih6"
      " --softmax --dt=bf16 --fill=normal --axis=0 3x33 --axis=1 --alg=logsoftmax 3x33"
      " --eltwise --alg=hardswish --alpha=0.16666667 --beta=0.5 --fill=near-overflow 7x133");
  EXPECT_EQ(outcome.count(Status::failed), 6) << outcome;
}

TEST_F(Torch, ItsMatmulIsAccurateButNotBatchInvariant) {
  const Outcome outcome = run_ulpgate(
      "--backend=torch --matmul --fill=uniform 64x512:512x256 "
      "--require=batch-invariant 64x512:512x256");
  ASSERT_EQ(outcome.results.size(), 2) << outcome;
  EXPECT_EQ(outcome.results[0].status, Status::passed);
  EXPECT_EQ(outcome.results[1].cause, "summation-order");
}

// Its channels-last kernel adds each channel in one f32 chain, and the plain one does not.
TEST_F(Torch, ShowsTheMeanThatItsKernelComputed) {
  const Outcome outcome = run_ulpgate(
      "--backend=torch:threads=2 --bnorm --tag=nhwc,nchw --fill=uniform:min=100:max=101 "
      "mb16ic3ih224");
  ASSERT_EQ(outcome.results.size(), 2) << outcome;
  for (const Result& result : outcome.results) {
    ASSERT_EQ(result.outputs.size(), 2) << outcome;
    EXPECT_EQ(result.outputs[1].name, "mean");
    EXPECT_THAT(result.detail, testing::HasSubstr("does not compute it: var"));
  }
  EXPECT_GT(outcome.results[0].outputs[1].max_abs, 0.1);
  EXPECT_LT(outcome.results[1].outputs[1].max_abs, 0.001);
}

TEST_F(Torch, DoesNotPassA16BitMeanOffAsF32) {
  const Outcome outcome =
      run_ulpgate("--backend=torch --lnorm --fill=varied --dt=bf16 --flags=,CH 4x33");
  ASSERT_EQ(outcome.count(Status::passed), 2) << outcome;
  EXPECT_THAT(outcome.results[0].detail, testing::HasSubstr("does not compute them: mean, var"));
  EXPECT_THAT(outcome.results[1].detail, testing::HasSubstr("does not compute it: var"));
}

TEST_F(Torch, NamesWhatTheAdapterComposes) {
  const Outcome outcome = run_ulpgate(
      "--backend=torch --eltwise --fill=normal --alg=swish --alpha=1,2 3x33"
      " --reorder --fill=normal --ddt=s8 3x33");
  ASSERT_EQ(outcome.count(Status::passed), 3) << outcome;
  EXPECT_EQ(outcome.results[0].implementation, "graph()");
  EXPECT_THAT(outcome.results[1].implementation, testing::EndsWith("adapter: eltwise swish"));
  EXPECT_THAT(outcome.results[2].implementation, testing::EndsWith("adapter: rounding to int8"));
}

TEST_F(Torch, RefusesAnUnknownDevice) {
  const Outcome outcome = run_ulpgate("--backend=torch:device=abacus --matmul 2x2:2x2");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, testing::HasSubstr("expected cpu or cuda, got 'abacus'"));
}

}  // namespace
}  // namespace ulpgate::test
