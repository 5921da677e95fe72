#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <cstdio>

#include "cli/help.hpp"
#include "cli/list_backends.hpp"
#include "cli/run.hpp"
#include "cli/subcommand.hpp"
#include "core/error.hpp"
#include "harness/report/output.hpp"
#include "harness/supervise/interrupt.hpp"
#include "harness/supervise/restart.hpp"

namespace ulpgate {
namespace {

ExitStatus show(const std::string& text) {
  print(text);
  return ExitStatus::all_well;
}

ExitStatus obey(CommandLine line) {
  if (const Subcommand* subcommand = take_subcommand(line.arguments)) {
    if (line.shows_help)
      return show(fmt::format("{}.\n\n{}", subcommand->summary, subcommand->help));
    for (const std::string& option : line.given) {
      if (subcommand->options.empty() || std::ranges::contains(subcommand->options, option))
        continue;
      throw InputError("{} does not take {}", subcommand->name, option);
    }
    return subcommand->run(line);
  }
  if (line.shows_help) return show(help_text(line.arguments));
  if (line.shows_version) return show("ulpgate " ULPGATE_VERSION "\n");
  if (line.lists_backends)
    return show(list_backends(take_option(line.arguments, "backend"), line.worker_options()));
  return run_cases(line);
}

// The loader calls this before any library has started.
[[gnu::section(".preinit_array"), gnu::used]] constexpr auto* before_libraries =
    restart_with_short_spins;

}  // namespace
}  // namespace ulpgate

int main(int argc, char** argv) {
  using namespace ulpgate;
  // A file that passes the limit on its size is an error like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    occupy_closed_streams();
    const std::vector<std::string> words(argv + 1, argv + argc);
    return static_cast<int>(obey(CommandLine::parse(words)));
  } catch (const Interrupt& interrupt) {
    std::fputs("ulpgate: interrupted before the last case\n", stderr);
    // A shell stops a script only if its command died of the signal.
    std::raise(interrupt.signal);
    return 128 + interrupt.signal;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "ulpgate: %s\n", error.what());
    return static_cast<int>(ExitStatus::bad_input);
  }
}
