#include "tests/cli/unruly.hpp"
#include "tests/cli/workspace.hpp"
#include "tests/support/replaced.hpp"

namespace ulpgate::test {
namespace {

using Page = Workspace;

// page_test.js uses the report as a reader would, and leaves its verdict in the title.
TEST_F(Page, WorksInABrowser) {
  if (run_shell("command -v chromium").status != 0) GTEST_SKIP() << "needs Chromium";
  folder_.write(
      "cases", unruly("at=2:does=err") +
                   "--reorder --fill=uniform 2x9 2x4_n'<img/src=x>' --sweep=N=1..120 Nx5 --reset " +
                   "--backend=model:acc=bf16 --contract=store=faithful --fill=balanced "
                   "--graph --case=gated_mlp_small.json");
  ASSERT_EQ(ulpgate("--batch=cases --html=report.html").status, 1);
  const std::string steps = read_file(source_path("tests/cli/page_test.js"));
  folder_.write("tested.html",
                replaced(file("report.html"), "</body>", "<script>" + steps + "</script></body>"));
  const Outcome outcome = run_shell(
      "HOME=$PWD timeout 120 chromium --headless --no-sandbox --disable-gpu "
      "--disable-dev-shm-usage "
      "--disable-background-networking --disable-component-update --no-first-run "
      "--user-data-dir=profile --dump-dom \"file://$PWD/tested.html\" | grep -o '<title>[^<]*' | "
      "head -1",
      folder_.path());
  EXPECT_EQ(outcome.out, "<title>every step holds\n") << outcome;
}

}  // namespace
}  // namespace ulpgate::test
