// Slips of the hand and of the machine, none of which may cost a file.

#include <fmt/core.h>

#include "tests/cli/unruly.hpp"
#include "tests/cli/workspace.hpp"

namespace ulpgate::test {
namespace {

using testing::HasSubstr;
using testing::Not;

const std::string cases = unruly("at=2:does=err") + "--reorder --fill=uniform 1x4 2x4 3x4 4x4 ";
const std::string reports = "--json=json --junit=xml --markdown=md --html=html ";

class NothingLost : public Workspace {
 protected:
  std::string all_files() const { return run_shell("cksum *", folder_.path()).out; }
};

TEST_F(NothingLost, ASlipLeavesEveryFileAsItWas) {
  ulpgate(reports + cases);
  ulpgate(cases + "--shard=1/2 --json=1");
  ulpgate(cases + "--shard=2/2 --json=2");
  folder_.write("notes", "<p>My own</p>\n");
  folder_.write("batch", "--reorder 2x2\n");
  const std::string before = all_files();
  for (const std::string& slip : std::vector<std::string>{
           reports, reports + cases + "--resum", reports + "--batch=batch --jbos=2",
           reports + "--reorder --dt=f23 2x2", reports + "--backend=modle --reorder 2x2",
           reports + cases + "--html=no/folder", reports + "--mode=L --batch=gone",
           "hunt --matmull " + reports, "hunt --count=1 --out=notes " + unruly(),
           "merge --json 1 2", "merge --json=1 2", "report --html 1 2", "report --html=1 2",
           "diff --markdown=notes 1 2", "--batch=json --json=json", cases + "--json=notes",
           cases + "--json=json --junit=html", cases + "--json=json --html=notes",
           "accept --known-failures=1 2"}) {
    EXPECT_EQ(ulpgate(slip).status, 2) << slip;
    ASSERT_EQ(all_files(), before) << slip;
  }
  EXPECT_EQ(ulpgate(cases + "--json=json --mode=L").status, 0);
  EXPECT_EQ(all_files(), before);
}

TEST_F(NothingLost, NoGreenReportOutlastsARunThatBeganAndFailed) {
  folder_.write("bad", "--reorder --dt=f23 2x2");
  folder_.write("lists", "--mode=L --reorder 2x2");
  for (const std::string rest :
       {"--batch=bad", "--batch=lists", "--graph --case=gone.json",
        "--backend=./gone.so --reorder 2x2", "--known-failures=bad --reorder 2x2"}) {
    ASSERT_EQ(ulpgate(unruly() + reports + "--reorder --fill=uniform 2x2").status, 0);
    EXPECT_EQ(ulpgate((rest.starts_with("--backend") ? "" : unruly()) + reports + rest).status, 2);
    EXPECT_EQ(file("json"), "") << rest;
    for (const char* name : {"xml", "md", "html"})
      EXPECT_THAT(file(name), HasSubstr("ended with an error")) << rest;
  }
}

TEST_F(NothingLost, AcceptsAtOnceLoseNoUpdateAndSpareOtherFiles) {
  folder_.write("known.new", "a draft");
  ulpgate(unruly("at=2:does=err") + "--json=r --reorder --fill=uniform --sweep=N=10..29 2xN");
  run_shell(fmt::format("for n in $(seq 10 29); do {} accept --known-failures=known --reason=bug "
                        "--match=2x$n r & done; wait",
                        ulpgate_path()),
            folder_.path());
  EXPECT_EQ(ulpgate("report --known-failures=known r").status, 0) << file("known");
  EXPECT_EQ(file("known.new"), "a draft");
  EXPECT_EQ(run_shell("ls -A", folder_.path()).out, "known\nknown.new\nr\n");
}

TEST_F(NothingLost, ClosedStandardStreamsSpoilNoFile) {
  const std::string run = unruly("at=2:does=print") + "--reorder --fill=uniform 1x4 2x4 ";
  ulpgate(run + "--json=open");
  for (const std::string closing : {">&-", "2>&-", "<&- >&- 2>&-"}) {
    EXPECT_EQ(ulpgate(run + "--json=closed --markdown=md " + closing).status, 0) << closing;
    EXPECT_EQ(file("closed"), file("open"));
    EXPECT_THAT(file("md"), Not(HasSubstr("PASSED")));
  }
}

}  // namespace
}  // namespace ulpgate::test
