#include "cli/command_line.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <optional>
#include <utility>

#include "core/error.hpp"
#include "drivers/grammar/cases.hpp"
#include "drivers/grammar/general_options.hpp"
#include "drivers/grammar/words.hpp"

namespace ulpgate {
namespace {

constexpr std::string_view report_names[] = {"--json", "--junit", "--markdown", "--html"};
// A time-out meant for a small kernel may be too short for starting any process.
constexpr double least_seconds_to_start = 2;

CLI::Validator in_seconds() {
  return CLI::AsNumberWithUnit(std::map<std::string, double>{{"ms", 1e-3}, {"s", 1}, {"m", 60}});
}

void declare_options(CLI::App& app, CommandLine& line) {
  app.set_help_flag();
  app.add_option("--json", line.json_path, "Writes the results as JSON Lines")->option_text("FILE");
  app.add_option("--junit", line.junit_path, "Writes them as JUnit XML")->option_text("FILE");
  app.add_option("--markdown", line.markdown_path, "Writes a summary for a pull request")
      ->option_text("FILE");
  app.add_option("--html", line.html_path, "Writes a page that works offline")->option_text("FILE");
  app.add_option("--known-failures", line.known_failures_path,
                 "Expects the failures and skips in this file, and no others")
      ->option_text("FILE");
  app.add_option("--shard", line.shard, "Runs part I of N, from 1; auto asks MPI or Slurm")
      ->option_text("I/N|auto");
  app.add_flag("--resume", line.resumes, "Continues the run whose results are in --json's file");
  app.add_option("--jobs", line.jobs, "Cases that run at once, sharing the cores (default: 1)")
      ->check(CLI::Range(1, 256))
      ->option_text("N");
  app.add_option("--timeout", line.timeout_seconds,
                 "For a backend's start, and one call into it; 0 for none (default: 300)")
      ->transform(in_seconds())
      ->check(CLI::Range(0.0, 1e9))
      ->option_text("SECONDS");
  app.add_option("--start", line.start, "Leaves out the cases before number N")
      ->check(CLI::Range(0.0, 1e18))
      ->option_text("N");
  app.add_option("--repro-dir", line.repro_directory,
                 "Where a blamed node's inputs are saved (default: ulpgate-repro)")
      ->option_text("DIR");
  app.add_option("--dump", line.dump.directory,
                 "Saves each failure's inputs, outputs and expected values")
      ->option_text("DIR");
  app.add_option_function<std::string>(
         "--tensor-format",
         [&](const std::string& name) { line.dump.format = parse_tensor_format(name); },
         "Of the tensors that are saved (default: npy)")
      ->option_text("npy|safetensors");
  app.add_flag("--shrink", line.shrinks,
               "Reduces each failure to the simplest case with its cause");
  app.add_flag("-v,--verbose", line.is_verbose, "Prints every case, however long the run is");
  app.add_flag("--list-backends", line.lists_backends,
               "Describes the bundled backends, or those of --backend");
  app.add_flag("--version", line.shows_version, "Prints the version");
  app.add_flag("-h,--help", line.shows_help, "Prints this, or after a driver, that driver's page");
}

std::string name_of(const std::string& word) { return word.substr(0, word.find('=')); }

// benchdnn's -vN and --verbose=N.
std::optional<bool> verbosity_of(std::string_view word) {
  for (const std::string_view start : {"-v", "--verbose="}) {
    if (!word.starts_with(start)) continue;
    const std::string_view level = word.substr(start.size());
    if (level.find_first_not_of("0123456789") == std::string_view::npos) return level != "0";
  }
  return std::nullopt;
}

// In `--batch=smoke --backend=model`, no problem follows the last option, so it can only be meant
// for the whole run. That is in doubt where the same option also comes earlier.
void move_trailing_options_to_front(std::vector<std::string>& arguments) {
  const auto is_general = [](const std::string& word) {
    return word.starts_with("--") && find_general_option(name_of(word).substr(2)) != nullptr;
  };
  const auto tail = std::find_if_not(arguments.rbegin(), arguments.rend(), is_general).base();
  const auto same_name = [](const auto& a, const auto& b) { return name_of(a) == name_of(b); };
  if (std::find_first_of(arguments.begin(), tail, tail, arguments.end(), same_name) == tail) {
    std::rotate(arguments.begin(), tail, arguments.end());
  }
}

}  // namespace

CommandLine CommandLine::parse(std::span<const std::string> words) {
  CommandLine line;
  CLI::App app;
  declare_options(app, line);

  // CLI11 sees only its own options: it would take the word after `--flags=` as that one's value.
  std::vector<std::string> own;
  for (size_t index = 0; index < words.size(); ++index) {
    const std::string& word = words[index];
    if (const std::optional<bool> is_verbose = verbosity_of(word)) {
      line.is_verbose = *is_verbose;
      continue;
    }
    std::string name = lowercase(name_of(word));
    std::ranges::replace(name, '_', '-');
    CLI::Option* option = word.starts_with('-') ? app.get_option_no_throw(name) : nullptr;
    if (option == nullptr) {
      line.arguments.push_back(word);
      continue;
    }
    own.push_back(name + word.substr(name.size()));
    if (name == "--known-failures" && std::ranges::contains(line.given, name)) {
      throw InputError("{} is given twice; one file may list several backends", name);
    }
    if (name != "--verbose") line.given.push_back(name);
    if (option->get_expected_min() == 0) continue;
    option->take_last();
    const bool is_bare = word.size() == name.size();
    const bool has_next = index + 1 < words.size() && !words[index + 1].starts_with("--");
    if (is_bare ? !has_next : word.size() == name.size() + 1)
      throw InputError("{} needs a value", word);
    // In `merge --json 1.jsonl 2.jsonl`, the first file was hardly meant to be written.
    if (is_bare && std::ranges::contains(report_names, name))
      throw InputError("{0} takes the file that it writes after '=', as in {0}=FILE", name);
    if (is_bare) own.push_back(words[++index]);
  }
  try {
    app.parse(std::vector(own.rbegin(), own.rend()));
  } catch (const CLI::ParseError& error) {
    throw InputError("{}", error.what());
  }
  line.has_timeout = app.count("--timeout") > 0;
  move_trailing_options_to_front(line.arguments);
  return line;
}

std::string CommandLine::help() {
  CommandLine line;
  CLI::App app;
  declare_options(app, line);
  CLI::Formatter formatter;
  formatter.column_width(34);
  return formatter.make_group("For the whole run", false, std::as_const(app).get_options());
}

WorkerOptions CommandLine::worker_options() const {
  return {.make_case = case_from_words,
          .repro_directory = repro_directory,
          .timeout = std::chrono::duration<double>(timeout_seconds),
          .dump = dump,
          .start_timeout = std::chrono::duration<double>(
              timeout_seconds == 0 ? 0 : std::max(timeout_seconds, least_seconds_to_start))};
}

ReportOptions CommandLine::report_options(std::vector<std::string> inputs) const {
  ReportOptions options{json_path, junit_path, markdown_path, html_path};
  options.shows_all = is_verbose;
  for (const std::string& word : arguments) {
    const auto [name, value] = split_option(word);
    if (name == "batch" || name == "case") inputs.push_back(value);
  }
  if (!known_failures_path.empty()) inputs.push_back(known_failures_path);
  options.check_paths(std::move(inputs));
  return options;
}

double parse_seconds(std::string_view option, std::string text) {
  const std::string given = text;
  if (!in_seconds()(text).empty() || !(parse_real(text) > 0)) {
    throw InputError("{}: expected a time such as 90, 500ms or 2m, got '{}'", option, given);
  }
  return parse_real(text);
}

}  // namespace ulpgate
