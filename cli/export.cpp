#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "cli/run.hpp"
#include "cli/subcommand.hpp"
#include "core/error.hpp"
#include "drivers/grammar/cases.hpp"
#include "drivers/grammar/words.hpp"
#include "harness/report/output.hpp"
#include "harness/run/offline.hpp"
#include "harness/trial/runner.hpp"

namespace ulpgate {
namespace {

namespace fs = std::filesystem;

// The batch file of an export's cases. It is written last, so only a finished export has one.
constexpr const char* case_list = "cases";

// Removes the first argument that is no --name=VALUE.
std::string take_folder(Words& arguments, std::string_view usage) {
  const auto word = std::ranges::find_if(
      arguments, [](const std::string& argument) { return split_option(argument).name.empty(); });
  if (word == arguments.end() || word->empty() || word->starts_with("--"))
    throw InputError("expected ulpgate {}", usage);
  std::string folder = *word;
  arguments.erase(word);
  if (folder.find_first_of(",=") != folder.npos) {
    throw InputError("'{}' goes into a repro's --backend, so it may hold no ',' or '='", folder);
  }
  if (take_option(arguments, "backend")) throw InputError("an export is for no --backend");
  return folder;
}

class Exporter {
 public:
  Exporter(std::string folder, TensorFormat format, std::optional<int64_t> rounds)
      : folder_(std::move(folder)), format_(format), rounds_(rounds) {}

  void add(const PlannedCase& planned) {
    Words words = planned.words;
    // These choose among kernels, which is left to the far side.
    for (const char* option : {"backend", "impl", "skip-impl"}) take_option(words, option);
    const std::string repro = quote_words(words);
    if (!seen_.insert(repro).second) return;
    Result result{.status = Status::skipped, .detail = planned.skip_reason};
    if (planned.test != nullptr) {
      Case test = *planned.test;
      test.wanted_kernels = test.skipped_kernels = {};
      result = Runner(exporting_backend(folder_, format_), {.exported_draws = rounds_.value_or(1)})
                   .run(test);
    }
    if (result.status == Status::skipped) {
      ++skips_[result.detail];
      return;
    }
    if (result.status != Status::passed) {
      print(fmt::format("Even the reference does not pass {}: {}\n", repro, result.detail));
    }
    list_ += "--reset " + repro + "\n";
    ++cases_;
  }

  ExitStatus finish() {
    for (const auto& [reason, count] : skips_)
      print(fmt::format("Left out {}: {}\n", count, reason));
    if (cases_ > 0) {
      const auto runs = std::distance(fs::directory_iterator(folder_), fs::directory_iterator());
      replace_file(fs::path(folder_) / case_list, list_);
      print(fmt::format(
          "Exported {} cases as {} runs. Write the outputs of each {}/*/case.json, then run\n"
          "ulpgate judge {}\n",
          cases_, runs, folder_, quote_words({&folder_, 1})));
    }
    return cases_ > 0 ? ExitStatus::all_well : ExitStatus::nothing_checked;
  }

 private:
  std::string folder_;
  TensorFormat format_;
  std::optional<int64_t> rounds_;
  std::set<std::string> seen_;  // A batch file may name one case for several backends
  std::map<std::string, int64_t> skips_;
  std::string list_;
  int64_t cases_ = 0;
};

// So many cases still fit in a batch file.
constexpr int64_t max_exported_cases = 100'000;

ExitStatus export_cases(CommandLine line) {
  const auto rounds = take_number(line.arguments, "rounds", 1);
  const std::string folder = take_folder(line.arguments, "export FOLDER CASES...");
  if (fs::exists(folder) && !(fs::is_directory(folder) && fs::is_empty(folder))) {
    throw InputError("'{}' is not empty, and outputs left in it would be taken for new ones",
                     folder);
  }
  BatchTexts texts;
  double count = 0;
  read_arguments(line.arguments, texts, [&](const Selection& selection) {
    if (selection.general.mode == "L") throw InputError("--mode=L lists cases without export");
    count += count_cases(selection);
    if (count > max_exported_cases)
      throw InputError("an export holds at most {} cases", max_exported_cases);
    for_each_case(selection, [](const PlannedCase& /*checked*/) {});
  });
  if (count == 0) throw InputError("no problem was given; see ulpgate export --help");

  Exporter exporter(folder, line.dump.format, rounds);
  read_arguments(line.arguments, texts, [&](const Selection& selection) {
    for_each_case(selection, [&](const PlannedCase& planned) { exporter.add(planned); });
  });
  return exporter.finish();
}

ExitStatus judge_outputs(CommandLine line) {
  const std::string folder = take_folder(line.arguments, "judge FOLDER");
  const std::string list = fs::path(folder) / case_list;
  if (!fs::is_regular_file(list))
    throw InputError("'{}' is no finished export: it has no file '{}'", folder, case_list);
  if (line.shrinks) throw InputError("--shrink needs further runs, which an export cannot give");
  line.arguments.insert(line.arguments.begin(),
                        fmt::format("--backend={}:dir={}", outputs_backend, folder));
  line.arguments.push_back("--batch=" + list);
  return run_cases(line);
}

}  // namespace

Subcommand export_command() {
  return {
      "export", "Writes graphs and inputs, for hardware that ulpgate cannot run on",
      "Usage: ulpgate export FOLDER [--tensor-format=npy|safetensors] [--rounds=N] CASES...\n\n"
      "CASES are drivers, options and batch files, but no --backend; state the hardware's "
      "arithmetic\n"
      "with --contract. Each FOLDER/*/ gets a case.json and its inputs. Write each output there,\n"
      "as outputs/NAME.npy or in outputs.safetensors, and run ulpgate judge FOLDER.\n"
      "A deep graph is drawn at least N times (default: 1).\n",
      export_cases, /*options=*/{"--tensor-format"}};
}

Subcommand judge_command() {
  return {
      "judge", "Judges the outputs that were written into an export",
      "Usage: ulpgate judge FOLDER [OPTION...]\n\n"
      "Takes the options, and gives the results, reports and exit status, of an ordinary run.\n"
      "A missing or misshapen output fails. A run's skipped.txt skips it, for the reason given.\n",
      judge_outputs, /*options=*/{}};
}

}  // namespace ulpgate
