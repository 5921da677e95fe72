#include <fmt/core.h>
#include <gmock/gmock.h>

#include <filesystem>

#include "harness/files/graph_file.hpp"
#include "harness/files/tensor_file.hpp"
#include "harness/files/tensor_set.hpp"
#include "harness/run/reference_run.hpp"
#include "tests/python/python_test.hpp"

namespace ulpgate::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class OwnData : public PythonTest {
 protected:
  Outcome ulpgate(const std::string& arguments) const {
    return run_ulpgate(arguments, folder_.path());
  }

  Outcome export_to_out(const std::string& cases) const {
    return run_shell(fmt::format("'{}' export out {}", ulpgate_path(), cases), folder_.path());
  }

  std::vector<fs::path> exported(const std::string& cases) const {
    fs::remove_all(folder_.path("out"));
    const Outcome outcome = export_to_out(cases);
    EXPECT_EQ(outcome.status, 0) << outcome;
    std::vector<fs::path> runs;
    for (const auto& entry : fs::directory_iterator(folder_.path("out"))) {
      if (entry.is_directory()) runs.push_back(entry);
    }
    return runs;
  }

  // Plays the hardware: a correct kernel whose results are then multiplied by `factor`.
  static void answer(const fs::path& run, double factor = 1,
                     TensorFormat format = TensorFormat::npy) {
    const Graph graph = load_graph_file(run / "case.json");
    Values values(graph.tensors.size());
    for (const TensorId id : graph.of_kind(TensorKind::input)) {
      values[id] = std::make_shared<TensorData>(graph.tensors[id], MemoryNeeds());
      load_tensor_file(graph.tensors[id].file, values[id]->view());
    }
    values = run_reference(graph, Contract(), values, Floats::as_declared);
    std::vector<NamedView> outputs;
    for (const TensorId id : graph.of_kind(TensorKind::output)) {
      const View& view =
          outputs.emplace_back(NamedView{graph.tensors[id].name, values[id]->view()}).view;
      for (int64_t i = 0; i < view.count(); ++i) view.set(i, factor * view.get(i));
    }
    save_tensors(run / "outputs", format, outputs);
  }

  static void save(const fs::path& stem, const std::string& name, const Dims& dims, float value) {
    const View one{DType::f32, {1}, {1}, reinterpret_cast<std::byte*>(&value)};
    save_tensors(stem, TensorFormat::npy, std::vector<NamedView>{{name, one.broadcast(dims)}});
  }

  void expect_only_cause(const char* cause, const char* words) const {
    const Outcome outcome = ulpgate("judge out");
    EXPECT_EQ(outcome.status, 1) << outcome;
    ASSERT_EQ(outcome.results.size(), 1) << outcome;
    EXPECT_EQ(outcome.results[0].cause, cause);
    EXPECT_THAT(outcome.results[0].detail, HasSubstr(words));
  }
};

TEST_F(OwnData, AResultSaysThatItsInputWasRounded) {
  save(folder_.path(), "linear", {8, 32}, 0.1F);
  const Outcome outcome =
      ulpgate("--backend=model --matmul --dt=bf16 --load=wei=linear.npy:transpose 4x32:32x8");
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out, HasSubstr("wei: 256 of 256 values were rounded to bf16"));
  EXPECT_THAT(outcome.out, HasSubstr("--load=wei=linear.npy:transpose"));
}

TEST_F(OwnData, ADumpHoldsWhatFailedAndFailsAgain) {
  for (const std::string format : {"npy", "safetensors"}) {
    const Outcome first =
        ulpgate(fmt::format("--backend=model:acc=bf16 --dump={} --tensor-format={} --reduce "
                            "--alg=mean --fill=uniform 4x3200:4x1",
                            format, format));
    ASSERT_EQ(first.count(Status::failed), 1) << first;
    const Result& failure = first.results[0];
    const WrongElement& worst = failure.outputs[0].worst[0];
    for (const auto& [set, value] : {std::pair{"outputs", worst.got}, {"expected", worst.want}}) {
      std::vector<double> values(4);
      load_tensor_file(find_tensor(folder_.path(failure.dumped + "/" + set), "dst").at(0),
                       {DType::f64, {4}, {1}, reinterpret_cast<std::byte*>(values.data())});
      EXPECT_DOUBLE_EQ(values[worst.index[0]], value) << set;
    }
    const Outcome again = ulpgate(failure.dumped_repro);
    ASSERT_EQ(again.count(Status::failed), 1) << again;
    EXPECT_EQ(again.results[0].outputs[0].max_abs, failure.outputs[0].max_abs);
  }
}

TEST(Dump, HoldsAnInputAsItWasBeforeTheKernelWroteToIt) {
  const auto dumped_src = [](const std::string& backend) {
    const TempDir folder;
    const Outcome outcome = run_ulpgate(
        "--backend=model:" + backend + " --dump=d --reduce --fill=normal 4x600:4x1", folder.path());
    return read_file(folder.path(outcome.results.at(0).dumped + "/inputs/src.npy"));
  };
  const std::string intact = dumped_src("acc=bf16");
  EXPECT_GT(intact.size(), 4 * 600 * sizeof(float));
  EXPECT_EQ(dumped_src("fault=writes-into-src"), intact);
}

TEST_F(OwnData, ADumpThatCannotBeWrittenIsAnError) {
  folder_.write("file", "");
  const Outcome outcome = ulpgate("--backend=model --dump=file --matmul 2x2:2x2");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("--dump: cannot make the folder 'file'"));
}

TEST_F(OwnData, ASkippedNodeSkipsItsGraph) {
  for (const fs::path& run : exported("--graph --fill=nodes --case=broadcast_matmul.json")) {
    if (load_graph_file(run / "case.json").nodes.front().op == "matmul") {
      answer(run);
    } else {
      folder_.write("out/" + run.filename().string() + "/skipped.txt", "matmul only\r\n");
    }
  }
  EXPECT_THAT(ulpgate("judge out").out, HasSubstr("0:SKIPPED (skipped.txt: matmul only)"));
}

TEST_F(OwnData, ExportedCasesAreJudgedAsAnyOthers) {
  const auto runs = exported(
      "--tensor-format=safetensors --lnorm --dt=bf16 3x40 --matmul --attr-post-ops=relu "
      "--require=batch-invariant 5x9:9x7 --reset --graph --case=cases/attention_small.json");
  for (const fs::path& run : runs) answer(run, 1, TensorFormat::safetensors);
  const Outcome right = ulpgate("judge out");
  EXPECT_EQ(right.status, 0) << right;
  EXPECT_EQ(right.count(Status::passed), right.results.size()) << right;
  EXPECT_EQ(ulpgate(right.results.at(0).repro).count(Status::passed), 1);

  for (const fs::path& run : runs) answer(run, 1.05, TensorFormat::safetensors);
  const Outcome wrong = ulpgate("judge out");
  EXPECT_EQ(wrong.count(Status::failed), right.results.size()) << wrong;
  EXPECT_THAT(wrong.out, HasSubstr("as they take further runs: the node to blame"));
}

TEST_F(OwnData, AnOutputThatCannotBeTrustedNeverPasses) {
  save(folder_.path(), "x", {8, 8}, 0.5F);
  const auto runs = exported("--eltwise --alg=exp --dt=bf16 --load=src=x.npy 8x8");
  ASSERT_EQ(runs.size(), 1);
  expect_only_cause("output-missing", "outputs/dst.npy");
  save(runs[0] / "outputs", "dst", {4, 16}, 1);
  expect_only_cause("file-unusable", "expected shape 8x8, got 4x16");
  save(runs[0] / "outputs", "dst", {8, 8}, 1.6487F);
  expect_only_cause("file-unusable", "64 of its 64 values are no bf16 values");
  answer(runs[0]);
  EXPECT_EQ(ulpgate("judge out").status, 0);
  EXPECT_EQ(ulpgate("judge out --require=deterministic").count(Status::mistrusted), 1);
  EXPECT_THAT(export_to_out("--eltwise --alg=exp 8x8").err, HasSubstr("is not empty"));

  const std::string skipped =
      folder_.write("out/" + runs[0].filename().string() + "/skipped.txt", "no exp");
  expect_only_cause("file-unusable", "both outputs and skipped.txt");
  fs::remove(skipped);

  save(runs[0] / "inputs", "src", {8, 8}, 2);
  expect_only_cause("input-changed", "is not what was exported");
  save(folder_.path(), "x", {8, 8}, 2);
  expect_only_cause("not-exported", "stale");
  fs::remove(folder_.path("out/cases"));
  EXPECT_EQ(ulpgate("judge out").status, 2);
}

TEST_F(OwnData, AWrongOutputFailsInWhicheverDrawItIs) {
  const auto runs =
      exported("--rounds=3 --graph --fill=balanced --case=cases/attention_small.json");
  ASSERT_EQ(runs.size(), 3);
  for (const fs::path& wrong : runs) {
    for (const fs::path& run : runs) answer(run, run == wrong ? 1.05 : 1);
    expect_only_cause("beyond-limit", "end to end");
  }
}

// Whether a softmax underflows to 0 decides between 1 and NaN.
TEST_F(OwnData, APoleLeavesElementsOpenWithoutAnyFurtherRun) {
  folder_.write("g.json",
                R"({"ulpgate_graph": 1, "inputs": {"x": {"shape": [32, 32], "type": "f16"}},
    "ops": [{"name": "a", "op": "eltwise", "inputs": {"src": "x"}, "attrs": {"alg": "linear"}},
            {"name": "b", "op": "softmax", "inputs": {"src": "a"}},
            {"name": "y", "op": "binary", "inputs": {"src": "b", "src1": "b"}, "attrs": {"alg": "div"}}]})");
  for (const fs::path& run : exported("--graph --fill=near-overflow --case=g.json")) answer(run);
  const Outcome outcome = ulpgate("judge out");
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_GT(outcome.results.at(0).outputs.at(0).open, 900);
}

TEST_F(OwnData, TheExampleAnswersAnExport) {
  require("numpy");
  if (IsSkipped()) return;
  exported("--matmul --dt=f32,bf16 --stag=ba 5x40:40x7");
  const Outcome ran = run_shell(fmt::format("\"${{ULPGATE_PYTHON:-python3}}\" '{}' out",
                                            source_path("examples/run_export.py")),
                                folder_.path());
  ASSERT_EQ(ran.status, 0) << ran;
  const Outcome outcome = ulpgate("judge out");
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_GT(outcome.count(Status::passed), 0);
  EXPECT_THAT(outcome.out, HasSubstr("SKIPPED (skipped.txt: f32 only)"));
}

}  // namespace
}  // namespace ulpgate::test
