#include <gmock/gmock.h>

#include "tests/cli/unruly.hpp"
#include "tests/support/command.hpp"

// The plugin copies bytes, so it is right only where src comes in the layout of dst.
namespace ulpgate::test {
namespace {

using testing::HasSubstr;

Result only_result(const std::string& arguments) {
  const Outcome outcome = run_ulpgate(arguments);
  EXPECT_EQ(outcome.results.size(), 1) << outcome;
  return outcome.results.empty() ? Result() : outcome.results.front();
}

TEST(AskedLayout, IsWhatTheKernelGetsAndTheResultNames) {
  for (const std::string tag : {"ba", "BA16a8b2a"}) {
    // The larger src has no second copy.
    for (const std::string shape : {"37x45", "2100x2101"}) {
      const std::string problem = "--reorder --fill=normal --dtag=" + tag + " " + shape;
      const Result result =
          only_result(unruly("asks=src:as=" + tag) + "--require=deterministic " + problem);
      EXPECT_EQ(result.status, Status::passed) << problem << ": " << result.detail;
      EXPECT_EQ(result.implementation, "src as " + tag);
    }
  }
  EXPECT_EQ(only_result(unruly() + "--reorder --fill=normal --dtag=ba 37x45").status,
            Status::failed);
}

TEST(AskedLayout, IsKnownToTheSearchForACause) {
  for (const std::string shape : {"32x48", "2112x2112"}) {
    const Result result =
        only_result(unruly("asks=src:as=BA16a8b") + "--reorder --fill=normal " + shape);
    EXPECT_EQ(result.cause, "layout-ignored") << shape << ": " << result.detail;
    EXPECT_THAT(result.detail, HasSubstr("src is read as dense"));
  }
}

TEST(AskedLayout, FailsTheCaseWhereItCannotBeGiven) {
  const std::pair<std::string, std::string> refusals[] = {
      {"asks=dst:as=ba", "'dst' is no input"},
      {"asks=wei:as=ba", "'wei' is no input"},
      {"asks=src:as=abc", "does not fit a tensor of rank 2"},
      {"asks=src:as=rows", "unknown layout 'rows'"}};
  for (const auto& [settings, words] : refusals) {
    const Result result = only_result(unruly(settings) + "--reorder --fill=normal 4x6");
    EXPECT_EQ(result.cause, "backend-error") << settings;
    EXPECT_THAT(result.detail, HasSubstr(words));
  }
  EXPECT_THAT(
      only_result(unruly("asks=src:as=ba") + "--eltwise --inplace=true --fill=normal 4x6").detail,
      HasSubstr("src is in place"));
}

}  // namespace
}  // namespace ulpgate::test
