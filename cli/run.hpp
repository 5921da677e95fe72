#pragma once

#include "cli/command_line.hpp"
#include "harness/report/summary.hpp"

namespace ulpgate {

// Checks every case of the command line, then runs or lists them. Throws InputError, or Interrupt.
ExitStatus run_cases(const CommandLine& line);

}  // namespace ulpgate
