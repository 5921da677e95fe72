#include <gmock/gmock.h>

#include <cmath>

#include "core/error.hpp"
#include "harness/report/comparison.hpp"
#include "harness/report/result_json.hpp"
#include "harness/report/result_text.hpp"
#include "harness/report/summary.hpp"
#include "tests/support/command.hpp"
#include "tests/support/temp_dir.hpp"

namespace ulpgate {
namespace {

using testing::HasSubstr;

Result failed_graph() {
  return {.status = Status::failed,
          .repro = "--graph --fill=uniform --case=g.json",
          .cause = "beyond-limit",
          .detail = "first\nsecond \x1b[2J",
          .backend = "model:acc=f16",
          .version = "model 1.2",
          .implementation = "serial",
          .simulated = true,
          .op_by_op = true,
          .outputs = {{.name = "dst",
                       .dtype = "f16",
                       .count = 10000,
                       .wrong = 1,
                       .inexact = 1,
                       .best_pcc = 0.985,
                       .max_abs = 0.03125,
                       .max_rel = 1e-5,
                       .max_ulp = 1234.4,
                       .limit_ratio = INFINITY,
                       .worst = {{{0, 7}, NAN, -INFINITY, 0.5}}}},
          .properties = {{"position-invariant", false, "rows 18-19 differ"}},
          .nodes = {{"up", "matmul", true, 30, 8, 0.25, 0.001},
                    {"act", "eltwise", false, 0.5, 1, 0.25, 0.002}},
          .blamed = {"up"},
          .blamed_case = "up.json",
          .blamed_repro = "--graph --case=up.json"};
}

TEST(Report, TextShowsEveryPartOfAResult) {
  EXPECT_EQ(
      result_text(3, failed_graph(), false),
      R"(3:FAILED (beyond-limit) [model 1.2, serial] __REPRO: --graph --fill=uniform --case=g.json
    first
    second  [2J
    dst  f16   pcc n/a      (best 0.985000)  abs 0.0312    rel 1e-05     ulp 1234      exact 99.9%  error/limit inf
      1 of 10000 beyond the limit; the worst:
      dst[0,7] is nan, expected -inf within 0.5
    not position-invariant: rows 18-19 differ
    node  op       local error/limit  local ulp  accumulated  contract's own
    up    matmul                  30          8         0.25           0.001  <- fails
    act   eltwise                0.5          1         0.25           0.002
    blamed: up
    that part alone: --graph --case=up.json
    ran op by op: the backend did not take the graph whole
    a simulation: no real kernel ran
)");
}

TEST(Report, APassLeadsWithTheFiguresThatDecide) {
  const Result pass{.repro = "--matmul 2x2:2x2",
                    .outputs = {{.name = "dst",
                                 .dtype = "f32",
                                 .count = 4,
                                 .inexact = 1,
                                 .pcc = 1,
                                 .best_pcc = 1,
                                 .max_abs = 1e-7,
                                 .max_rel = 159,
                                 .max_ulp = 25567,
                                 .limit_ratio = 0.25}}};
  EXPECT_EQ(result_text(0, pass, false), R"(0:PASSED __REPRO: --matmul 2x2:2x2
    dst  f32   error/limit 0.25  exact 75.0%  pcc 1.000000 (best 1.000000)  abs 1e-07
)");
}

TEST(Report, EachFaultComesOnceWithItsSimplestCase) {
  Faults faults;
  const auto add = [&](size_t number, const char* repro, const char* cause, const char* kernel) {
    faults.add(number, {.status = Status::failed,
                        .repro = repro,
                        .cause = cause,
                        .detail = "why",
                        .backend = "b",
                        .implementation = kernel});
  };
  add(0, "--reduce --dt=f16 64x64:64x1", "overflow", "jit");
  add(1, "--reduce --dt=bf16 --alg=mean 2x30:2x1", "overflow", "jit");
  add(2, "--reduce --dt=f16 9x99:9x1", "overflow", "jit");
  add(3, "--reduce 9x99:9x1", "overflow", "ref");
  add(4, "--reduce 1x1:1x1", "crash", "jit");
  EXPECT_EQ(faults.text(), R"(Faults, each with its simplest case:
       3  overflow in --reduce [jit] on b, with --alg=(default),mean --dt=bf16,f16
          why
          #1 __REPRO: --reduce --dt=bf16 --alg=mean 2x30:2x1
       1  crash in --reduce [jit] on b
          why
          #4 __REPRO: --reduce 1x1:1x1
       1  overflow in --reduce [ref] on b
          why
          #3 __REPRO: --reduce 9x99:9x1
)");
}

TEST(Report, JsonHasTheDocumentedFields) {
  const std::string line = to_json(failed_graph());
  for (const char* field :
       {R"("status":"FAILED")", R"("cause":"beyond-limit")",
        R"("detail":"first\nsecond \u001b[2J")", R"("outputs":{"dst":{)", R"("pcc":null)",
        R"("max_abs":0.03125)", R"("max_ulp":1234.4)", R"("exact_share":0.9999)",
        R"("limit_ratio":"inf")", R"("got":"nan","want":"-inf")", R"("format":1)"}) {
    EXPECT_THAT(line, HasSubstr(field));
  }
}

TEST(Report, JsonReadsBack) {
  const Result result = result_from_json(to_json(failed_graph()));
  EXPECT_EQ(result_text(0, result, false), result_text(0, failed_graph(), false));
  EXPECT_EQ(to_json(result), to_json(failed_graph()));
  EXPECT_THROW(result_from_json(R"({"format":2})"), InputError);
  EXPECT_THROW(result_from_json("{"), InputError);
}

TEST(Report, JsonReplacesBytesThatAreNotUtf8) {
  EXPECT_EQ(result_from_json(to_json({.repro = "caf\xe9 café"})).repro, "caf\uFFFD café");
}

TEST(Report, ExitStatusFollowsTheWorstResult) {
  const auto status_of = [](std::initializer_list<Result> results) {
    Summary summary;
    for (const Result& result : results) summary.add(result);
    return static_cast<int>(summary.exit_status());
  };
  EXPECT_EQ(status_of({{Status::passed}, {Status::skipped}}), 0);
  EXPECT_EQ(status_of({{Status::passed}, {Status::failed}}), 1);
  EXPECT_EQ(status_of({{Status::passed}, {Status::mistrusted}}), 1);
  EXPECT_EQ(status_of({{.status = Status::failed, .cause = "bad-input"}}), 2);
  EXPECT_EQ(status_of({{Status::skipped}}), 3);
  EXPECT_EQ(status_of({}), 3);
}

TEST(Report, BadInputReplacesAnOldReportButNoOtherFile) {
  for (const std::string kind : {"junit", "markdown", "html"}) {
    const test::TempDir folder;
    const std::string text = "## Mine\n--matmul --dt=zz 2x2:2x2\n";
    const auto run = [&](const std::string& rest) {
      return test::run_ulpgate("--backend=model --" + kind + "=" + rest, folder.path()).status;
    };
    const std::string batch = folder.write("mine", text);
    EXPECT_EQ(run("mine --batch=mine"), 2);
    EXPECT_EQ(test::read_file(batch), text);
    EXPECT_EQ(run("report --matmul 2x2:2x2"), 0);
    EXPECT_EQ(run("report --batch=mine"), 2);
    EXPECT_THAT(test::read_file(folder.path("report")), HasSubstr("zz")) << kind;
  }
}

TEST(Report, SummaryStaysShort) {
  Summary summary;
  for (int i = 0; i < 2000; ++i) {
    summary.add({.status = Status::skipped, .detail = i % 2 == 0 ? "common" : std::to_string(i)});
    summary.add({Status::failed, "--x", "crash"});
  }
  EXPECT_THAT(summary.reasons_text(20), testing::StartsWith("Skipped:\n    1000  common\n"));
  EXPECT_THAT(summary.reasons_text(20), testing::EndsWith("     981  for other reasons\n"));
  EXPECT_THAT(summary.faults().text(), HasSubstr("    2000  crash in --x"));
  EXPECT_THAT(summary.counts_text(), HasSubstr("tests:4000 passed:0 skipped:2000 "));
}

TEST(Report, ComparisonKeepsTheWorstOfEachGroup) {
  Comparison comparison;
  const auto add = [&](const char* backend, const char* repro, int64_t inexact, double ulps) {
    comparison.add({.repro = repro,
                    .backend = backend,
                    .outputs = {{.dtype = "f32",
                                 .count = 4,
                                 .inexact = inexact,
                                 .pcc = 1 - ulps / 100,
                                 .max_ulp = ulps,
                                 .limit_ratio = ulps / 10}}});
  };
  add("b", "--matmul 1", 1, 3);
  add("a", "--matmul 1", 0, 0);
  add("b", "--matmul 2", 3, 2);
  add("b", "--lnorm 3", 2, 5);
  comparison.add({.status = Status::skipped, .backend = "a"});
  EXPECT_EQ(comparison.text(), R"(Accuracy by backend:
  cases         backend  passed  failed  mistrusted  skipped  least pcc  max ulp  mean exact  max error/limit
  --lnorm f32   b             1       0           0        0   0.950000        5       50.0%              0.5
  --matmul f32  b             2       0           0        0   0.970000        3       50.0%              0.3
                a             1       0           0        0   1.000000        0        100%                0
  all           b             3       0           0        0   0.950000        5       50.0%              0.5
                a             1       0           0        1   1.000000        0        100%                0
)");
}

}  // namespace
}  // namespace ulpgate
