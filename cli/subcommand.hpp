#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/command_line.hpp"
#include "harness/report/summary.hpp"

namespace ulpgate {

// `ulpgate NAME ...`. To add one, write a file that defines it and list it in subcommands.cpp.
struct Subcommand {
  std::string_view name;
  std::string_view summary;  // For the list in ulpgate --help
  std::string_view help;     // The page of ulpgate NAME --help, after the summary
  // `line` is without the name. Throws InputError, or Interrupt.
  ExitStatus (*run)(CommandLine line) = nullptr;
  // The options of a whole run that it takes. None stands for all.
  std::vector<std::string_view> options{"--json",      "--jobs", "--timeout",
                                        "--repro-dir", "--dump", "--tensor-format"};
};

const std::vector<Subcommand>& all_subcommands();
// Removes the first argument that is no --name=VALUE and returns its subcommand, if it names one.
const Subcommand* take_subcommand(std::vector<std::string>& arguments);

// Removes each --name=VALUE from `arguments`, and returns the last value.
std::optional<std::string> take_option(std::vector<std::string>& arguments, std::string_view name);

// The same for a whole number. Throws InputError for anything else, or one below `least`.
std::optional<int64_t> take_number(std::vector<std::string>& arguments, std::string_view name,
                                   int64_t least);

// Throws InputError for an option among `arguments`, which are to be the names of results files.
void expect_only_files(const std::vector<std::string>& arguments, std::string_view command);

}  // namespace ulpgate
