#include "tests/support/command.hpp"

#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "core/text.hpp"
#include "harness/report/result_json.hpp"
#include "tests/support/temp_dir.hpp"

namespace ulpgate::test {

size_t Outcome::count(Status wanted) const {
  return std::ranges::count(results, wanted, &Result::status);
}

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome) {
  return stream << "exit status " << outcome.status << "\n" << outcome.out << outcome.err;
}

Outcome run_shell(std::string_view command, const std::string& directory) {
  const TempDir streams;
  const TempDir empty;
  const std::string script = fmt::format("cd '{}' && {{ {}\n}} </dev/null >'{}' 2>'{}'",
                                         directory.empty() ? empty.path() : directory, command,
                                         streams.path("out"), streams.path("err"));
  // NOLINTNEXTLINE(bugprone-command-processor): tests type commands as users do
  const int status = std::system(script.c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
          read_file(streams.path("out")), read_file(streams.path("err"))};
}

Outcome run_ulpgate(std::string_view arguments, const std::string& directory) {
  const TempDir scratch;
  const std::string json = scratch.path("results.jsonl");
  Outcome outcome =
      run_shell(fmt::format("'{}' --json='{}' {}", ulpgate_path(), json, arguments), directory);
  outcome.json = read_file(json);
  for (const std::string& line : split(outcome.json, '\n')) {
    if (!line.empty()) outcome.results.push_back(result_from_json(line));
  }
  return outcome;
}

std::string ulpgate_path() { return ULPGATE_BINARY_DIR "/ulpgate"; }

bool has_backend(std::string_view backend) {
  const std::string_view name = backend.substr(0, backend.find(':'));
  return std::filesystem::exists(fmt::format("{}/lib/ulpgate/{}.so", ULPGATE_BINARY_DIR, name));
}

}  // namespace ulpgate::test
