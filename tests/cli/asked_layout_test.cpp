#include <gmock/gmock.h>

#include "tests/cli/unruly.hpp"
#include "tests/support/command.hpp"

namespace ulpgate::test {
namespace {

using testing::HasSubstr;

Result only_result(const std::string& settings, const std::string& problem) {
  const Outcome outcome = run_ulpgate(unruly(settings) + "--matmul --fill=normal " + problem);
  EXPECT_EQ(outcome.results.size(), 1) << outcome;
  return outcome.results.empty() ? Result() : outcome.results.front();
}

// The larger weights have no second copy.
const std::string shapes[] = {"3x32:32x48", "2x2112:2112x2112"};

TEST(AskedLayout, IsWhatTheKernelGetsInEveryRun) {
  for (const std::string tag : {"ba", "BA16a7b2a"}) {
    for (const std::string& shape : shapes) {
      const Result result =
          only_result("asks=wei:as=" + tag, "--require=deterministic,batch-invariant " + shape);
      EXPECT_EQ(result.status, Status::passed) << shape << ": " << result.detail;
      EXPECT_EQ(result.layouts, "wei as " + tag);
    }
  }
}

TEST(AskedLayout, IsKnownToTheSearchForACause) {
  for (const std::string& shape : shapes) {
    const Result result = only_result("asks=wei:as=BA16a8b:does=ignore-layout", shape);
    EXPECT_EQ(result.cause, "layout-ignored") << shape << ": " << result.detail;
    EXPECT_THAT(result.detail, HasSubstr("wei is read as dense"));
  }
}

TEST(AskedLayout, FailsTheCaseWhereItCannotBeGiven) {
  const std::array<std::string, 3> refusals[] = {
      {"asks=dst:as=ba", "", "'dst' is no input whose layout the case leaves open"},
      {"asks=src:as=ba", "", "'src' is no input whose"},
      {"asks=bias:as=ba", "", "'bias' is no input whose"},
      {"asks=wei:as=ba", "--wtag=ab", "'wei' is no input whose"},
      {"asks=wei:as=abc", "", "does not fit a tensor of rank 2"},
      {"asks=wei:as=rows", "", "unknown layout 'rows'"}};
  for (const auto& [settings, options, words] : refusals) {
    const Result result = only_result(settings, options + " 4x6:6x5");
    EXPECT_EQ(result.cause, "backend-error") << settings;
    EXPECT_THAT(result.detail, HasSubstr(words));
  }
}

}  // namespace
}  // namespace ulpgate::test
