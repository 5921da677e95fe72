#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <regex>
#include <sstream>

#include "tests/support/command.hpp"
#include "tests/support/temp_dir.hpp"

namespace ulpgate::test {
namespace {

namespace fs = std::filesystem;

struct Shown {
  std::string arguments;
  std::string summary;  // The last line of the output, if the page has it
};

std::vector<Shown> commands_in(const fs::path& page) {
  const std::regex command(R"((?:\$ )?(?:build/ulpgate|ulpgate|scripts/run) (.*))");
  std::istringstream lines(std::regex_replace(read_file(page), std::regex("\\\\\n"), ""));
  std::vector<Shown> shown;
  bool is_code = false;
  std::smatch match;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("```")) is_code = !is_code;
    if (!is_code) continue;
    if (std::regex_match(line, match, command)) {
      shown.push_back({match[1].str().substr(0, match[1].str().find(" #"))});
    } else if (line.starts_with("tests:") && !shown.empty()) {
      shown.back().summary = line;
    }
  }
  return shown;
}

// Small stand-ins for the reader's own files.
void furnish(const TempDir& folder) {
  for (const char* batch : {"ci", "tests/benchdnn/inputs/matmul/test_matmul_ci"}) {
    folder.write(batch, "--matmul 2x3:3x4\n");
  }
  folder.write("inputs/known/eigen", "format: 1\nbackend: eigen:threads=2\n");
  folder.write("inputs/known/smoke", read_file(source_path("inputs/known/smoke")));
  folder.write("my_kernels.py", read_file(source_path("examples/numpy_kernels.py")));
  fs::create_symlink(fs::path(ulpgate_path()).parent_path() / "lib/ulpgate/model.so",
                     folder.path("libmine.so"));

  const std::string header =
      R"({"h.0.mlp.c_fc.weight":{"dtype":"BF16","shape":[768,3072],"data_offsets":[0,4718592]}})";
  folder.write("model.safetensors", static_cast<char>(header.size()) + std::string(7, '\0') +
                                        header + std::string(4718592, '\x3c'));

  for (const char* earlier :
       {"--shard=1/4 --json=results.1-of-4.jsonl", "--shard=3/4 --json=results.3-of-4.jsonl",
        "--shard=4/4 --json=results.4-of-4.jsonl", "--json=onednn.jsonl",
        "--backend=model --json=torch.jsonl"}) {
    run_shell(fmt::format("{} {} --batch=ci", ulpgate_path(), earlier), folder.path());
  }
}

std::string shortened(std::string arguments) {
  for (const auto& [slow, quick] :
       {std::pair("--time=5m", "--time=200ms"),
        {"--count=500", "--count=5"},
        {"--seeds=10 --problems=1000", "--seeds=1 --problems=2 pairwise"},
        {"attention\\.json", "attention_small.json"},
        {"\\S*libmy_matmul\\.so", "--backend=./libmine.so"}}) {
    arguments = std::regex_replace(arguments, std::regex(slow), quick);
  }
  return arguments;
}

TEST(Docs, ShowCommandsThatRun) {
  if (!has_backend("onednn") || !has_backend("eigen")) GTEST_SKIP() << "needs oneDNN and Eigen";
  const bool has_torch = run_ulpgate("--backend=torch --matmul 1x1:1x1").status == 0;
  std::vector<fs::path> pages{source_path("README.md")};
  for (const auto& entry : fs::directory_iterator(source_path("docs"))) pages.push_back(entry);
  const TempDir folder;
  furnish(folder);
  int count = 0;
  for (const fs::path& page : pages) {
    for (const auto& [arguments, summary] : commands_in(page)) {
      if (arguments.contains("--backend=torch") && !has_torch) continue;
      const Outcome outcome = run_shell(ulpgate_path() + " " + shortened(arguments), folder.path());
      SCOPED_TRACE(page.filename().string() + ": " + arguments);
      EXPECT_LE(outcome.status, 1) << outcome;
      EXPECT_THAT(outcome.out, testing::HasSubstr(summary));
      ++count;
    }
  }
  EXPECT_GT(count, 30);
}

}  // namespace
}  // namespace ulpgate::test
