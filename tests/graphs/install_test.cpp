#include <fmt/core.h>
#include <gmock/gmock.h>

#include <filesystem>

#include "tests/support/command.hpp"
#include "tests/support/temp_dir.hpp"

namespace ulpgate::test {
namespace {

using testing::ContainsRegex;

TEST(Install, AMovedPrefixGivesCTestItsTests) {
  const TempDir folder;
  folder.write("user/own batch", "--graph --fill=balanced --case=broadcast_matmul.json");
  folder.write("user/none", "--matmul --dt=f64 2x2:2x2");
  folder.write("user/CMakeLists.txt", R"(
cmake_minimum_required(VERSION 4.4)
project(user NONE)
find_package(ulpgate 0.1 REQUIRED)
enable_testing()
ulpgate_add_test(NAME right BATCH "own batch" BACKEND model)
ulpgate_add_test(NAME faulty BATCH smoke BACKEND model:acc=bf16 ARGS --match=1x12x3200)
ulpgate_add_test(NAME skipped BATCH none BACKEND model)
)");
  const Outcome outcome = run_shell(
      fmt::format(
          "cmake --install '{}' --prefix first >/dev/null && mv first 'moved on' && "
          "cmake -S user -B build -DCMAKE_PREFIX_PATH=\"$PWD/moved on\" && ctest --test-dir build",
          std::filesystem::path(ulpgate_path()).parent_path().string()),
      folder.path());
  EXPECT_THAT(outcome.out, ContainsRegex("right \\.+ +Passed")) << outcome;
  EXPECT_THAT(outcome.out, ContainsRegex("faulty \\.+\\*+Failed"));
  EXPECT_THAT(outcome.out, ContainsRegex("skipped \\.+\\*+Failed"));
  EXPECT_THAT(read_file(folder.path("build/faulty.xml")), testing::HasSubstr("narrow-accumulator"));
  EXPECT_TRUE(std::filesystem::exists(folder.path("moved on/lib/ulpgate/python/run_host.py")));
}

}  // namespace
}  // namespace ulpgate::test
