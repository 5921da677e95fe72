#pragma once

#include <span>
#include <string>
#include <vector>

#include "harness/supervise/protocol.hpp"

namespace ulpgate {

// The options that hold for a whole run, wherever they stand, and the other arguments.
struct CommandLine {
  std::string json_path;
  std::string repro_directory = "ulpgate-repro";
  DumpOptions dump;
  int jobs = 1;
  double timeout_seconds = 300;
  bool has_timeout = false;  // Whether --timeout was given
  size_t start = 0;
  bool shrinks = false;
  bool lists_backends = false;
  bool shows_version = false;
  bool shows_help = false;
  std::vector<std::string> arguments;  // For read_arguments

  // Throws InputError.
  static CommandLine parse(std::span<const std::string> words);
  static std::string help();

  WorkerOptions worker_options() const;
};

// "90", "500ms" or "2m". Throws InputError, naming `option`.
double parse_seconds(std::string_view option, std::string text);

}  // namespace ulpgate
