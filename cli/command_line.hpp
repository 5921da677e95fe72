#pragma once

#include <span>
#include <string>
#include <vector>

#include "harness/report/reports.hpp"
#include "harness/supervise/protocol.hpp"

namespace ulpgate {

// The options that hold for a whole run, wherever they stand, and the other arguments.
struct CommandLine {
  std::string json_path;
  std::string junit_path;
  std::string markdown_path;
  std::string html_path;
  std::string known_failures_path;
  std::string shard;
  bool resumes = false;
  std::string repro_directory = "ulpgate-repro";
  DumpOptions dump;
  int jobs = 1;
  double timeout_seconds = 300;
  bool has_timeout = false;  // Whether --timeout was given
  size_t start = 0;
  bool shrinks = false;
  bool is_verbose = false;
  bool lists_backends = false;
  bool shows_version = false;
  bool shows_help = false;
  std::vector<std::string> given;      // The names of the options above that were given
  std::vector<std::string> arguments;  // For read_arguments

  // Throws InputError.
  static CommandLine parse(std::span<const std::string> words);
  static std::string help();

  WorkerOptions worker_options() const;
  // Throws InputError if a report would overwrite one of `inputs`, or another file of this line.
  ReportOptions report_options(std::vector<std::string> inputs = {}) const;
};

// "90", "500ms" or "2m". Throws InputError, naming `option`.
double parse_seconds(std::string_view option, std::string text);

}  // namespace ulpgate
