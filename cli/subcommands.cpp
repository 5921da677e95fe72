#include <algorithm>

#include "cli/subcommand.hpp"
#include "core/error.hpp"
#include "core/naming.hpp"
#include "core/text.hpp"
#include "drivers/grammar/general_options.hpp"
#include "drivers/grammar/words.hpp"

namespace ulpgate {

Subcommand hunt_command();
Subcommand selftest_command();
Subcommand probe_command();
Subcommand export_command();
Subcommand judge_command();
Subcommand accept_command();
Subcommand diff_command();
Subcommand merge_command();
Subcommand report_command();

const std::vector<Subcommand>& all_subcommands() {
  static const std::vector<Subcommand> subcommands{
      hunt_command(),   selftest_command(), probe_command(), export_command(), judge_command(),
      accept_command(), diff_command(),     merge_command(), report_command(),
  };
  return subcommands;
}

const Subcommand* take_subcommand(std::vector<std::string>& arguments) {
  const auto word = std::ranges::find_if(
      arguments, [](const std::string& argument) { return split_option(argument).name.empty(); });
  if (word == arguments.end()) return nullptr;
  const auto found = std::ranges::find(all_subcommands(), *word, &Subcommand::name);
  if (found == all_subcommands().end()) return nullptr;
  arguments.erase(word);
  return &*found;
}

std::optional<std::string> take_option(std::vector<std::string>& arguments, std::string_view name) {
  std::optional<std::string> value;
  std::erase_if(arguments, [&](const std::string& word) {
    const OptionWord option = split_option(word);
    if (!is_same_option(option.name, name)) return false;
    value = option.value;
    return true;
  });
  return value;
}

std::optional<int64_t> take_number(std::vector<std::string>& arguments, std::string_view name,
                                   int64_t least) {
  const std::optional<std::string> text = take_option(arguments, name);
  if (!text) return std::nullopt;
  return naming(fmt::format("--{}", name), [&] {
    if (const int64_t number = parse_integer(*text); number >= least) return number;
    throw InputError("expected {} or more, got {}", least, *text);
  });
}

void expect_only_files(const std::vector<std::string>& arguments, std::string_view command) {
  if (arguments.empty()) {
    throw InputError("no results file was given; see ulpgate {} --help", command);
  }
  for (const std::string& word : arguments) {
    if (!word.starts_with("--")) continue;
    throw InputError("{0} does not take '{1}'; see ulpgate {0} --help", command, word);
  }
}

}  // namespace ulpgate
