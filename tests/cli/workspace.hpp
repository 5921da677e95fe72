#pragma once

#include <gmock/gmock.h>

#include <string>

#include "tests/support/command.hpp"
#include "tests/support/temp_dir.hpp"

namespace ulpgate::test {

// For tests that run several commands in one folder.
class Workspace : public testing::Test {
 protected:
  // `before` is shell text, such as a variable's setting.
  Outcome ulpgate(const std::string& arguments, const std::string& before = "") const {
    return run_shell(before + " " + ulpgate_path() + " " + arguments, folder_.path());
  }
  std::string file(const std::string& name) const { return read_file(folder_.path(name)); }

  TempDir folder_;
};

}  // namespace ulpgate::test
