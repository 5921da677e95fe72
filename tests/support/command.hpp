#pragma once

#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "harness/result.hpp"

namespace ulpgate::test {

struct Outcome {
  int status = 0;  // The exit status, or 128 plus the number of the signal
  std::string out;
  std::string err;
  std::string json;             // What --json wrote
  std::vector<Result> results;  // The same, parsed

  size_t count(Status wanted) const;
};

// For `EXPECT_EQ(outcome.status, 0) << outcome`.
std::ostream& operator<<(std::ostream& stream, const Outcome& outcome);

// Runs the built ulpgate with --json. /bin/sh splits `arguments`, so a repro string goes in as it
// is. Without a `directory`, it runs in an empty one that is removed afterwards.
Outcome run_ulpgate(std::string_view arguments, const std::string& directory = "");

// Runs any command line in the same way; `json` and `results` stay empty.
Outcome run_shell(std::string_view command, const std::string& directory = "");

std::string ulpgate_path();

// Whether the bundled backend was built.
bool has_backend(std::string_view backend);

}  // namespace ulpgate::test
