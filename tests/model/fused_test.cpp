#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/model/outcomes.hpp"
#include "tests/support/temp_dir.hpp"

namespace ulpgate::test {
namespace {

Result run_one(const std::string& settings, const std::string& arguments) {
  const Outcome outcome =
      run_ulpgate(fmt::format("--backend=model:{} --graph --fill=normal {}", settings, arguments));
  EXPECT_EQ(outcome.results.size(), 1) << outcome;
  return outcome.results.at(0);
}

TEST(FusedKernels, AreFoundInTheShippedGraphs) {
  for (const char* name :
       {"attention_small", "gated_mlp_small", "decoder_block_small", "zoo/grouped_query",
        "zoo/decode", "zoo/residual_rms_norm", "zoo/residual_layer_norm", "zoo/loss"}) {
    const std::string graph = fmt::format("--case=cases/{}.json", name);
    const Result result = run_one("fused-kernels=true", graph);
    EXPECT_EQ(result.implementation, "model:fused") << name;
    EXPECT_EQ(result.status, Status::passed) << name;
    EXPECT_EQ(run_one("fused-kernels=false", graph).implementation, "model") << name;
  }
}

TEST(FusedKernels, LeaveAGraphThatTheyDoNotComputeToItsNodes) {
  for (const char* graph : {"--op-attrs=visible:alg:le --case=cases/zoo/causal.json",
                            "--op-attrs=row:axis:0 --case=cases/zoo/causal.json",
                            "--op-attrs=weights:axis:1 --case=cases/zoo/causal.json",
                            "--in-shapes=k:1x3x8x35+v:1x3x35x8 --case=cases/zoo/grouped_query.json",
                            "--in-shapes=residual:1x131 --case=cases/zoo/residual_rms_norm.json",
                            "--op-attrs=surprise:alpha:2 --case=cases/zoo/loss.json"}) {
    const Result result = run_one("fused-kernels=true", graph);
    EXPECT_EQ(result.implementation, "model") << graph;
    EXPECT_EQ(result.status, Status::passed) << graph;
  }
}

TEST(FusedKernels, DoNotSwallowAnOutput) {
  std::string text = read_file(source_path("cases/zoo/mlp.json"));
  text.insert(text.find("\"ops\""), R"("outputs": ["act"], )");
  const TempDir folder;
  folder.write("mlp.json", text);
  const Result result = run_one("fused-kernels=true", "--case=" + folder.path("mlp.json"));
  EXPECT_EQ(result.implementation, "model");
  EXPECT_EQ(result.status, Status::passed);
}

TEST(FusedKernels, WithAtomicsDifferFromCallToCall) {
  const std::string graph = "--require=deterministic --case=cases/zoo/mlp.json";
  EXPECT_EQ(run_one("fused-kernels=true:order=atomic", graph).status, Status::failed);
  EXPECT_EQ(run_one("fused-kernels=true:order=split-k", graph).status, Status::passed);
}

}  // namespace
}  // namespace ulpgate::test
