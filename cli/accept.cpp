#include <filesystem>

#include "cli/gate/known_update.hpp"
#include "cli/gate/saved_runs.hpp"
#include "cli/subcommand.hpp"
#include "core/error.hpp"
#include "drivers/grammar/general_options.hpp"
#include "harness/report/output.hpp"
#include "harness/report/plain_text.hpp"

namespace ulpgate {
namespace {

namespace fs = std::filesystem;

KnownUpdate::Options take_options(Words& arguments) {
  GeneralValues general;
  find_general_option("match")->set(general, take_option(arguments, "match").value_or(""), {});
  const std::string reason(trimmed(one_line(take_option(arguments, "reason").value_or(""))));
  return {reason, general.matches, std::erase(arguments, "--prune") > 0};
}

KnownFile current_file(const std::string& path, const SavedRuns& runs) {
  if (fs::exists(path) && fs::file_size(path) > 0) return KnownFile::read(path);
  return KnownFile::parse(
      path,
      fmt::format("# What ulpgate --known-failures expects. ulpgate accept updates this file.\n"
                  "format: {}\nbackend: {}\n",
                  known_format_version, runs.backends().front()));
}

ExitStatus accept(CommandLine line) {
  KnownUpdate::Options options = take_options(line.arguments);
  expect_only_files(line.arguments, "accept");
  const std::string& path = line.known_failures_path;
  if (path.empty()) throw InputError("accept needs --known-failures=FILE, which it writes");
  const SavedRuns runs(line.arguments);
  if (runs.results() == 0) throw InputError("there are no results to accept");
  options.has_whole_runs = runs.is_whole();
  if (options.prunes && !options.has_whole_runs) {
    throw InputError("--prune needs whole runs, and these are unfinished or lack a shard");
  }
  const UpdateLock lock(path);
  KnownUpdate update({current_file(path, runs), runs.backends()}, options);
  runs.visit_in_turn([&](const Result& result) { update.observe(result); });
  const KnownUpdate::Revision revision = update.revise();
  const KnownFile file = KnownFile::parse(path, revision.text);
  if (revision.text.size() > max_known_bytes) {
    throw InputError("{} would pass the limit of {} MiB", path, max_known_bytes >> 20);
  }
  if (revision.has_changes() || !fs::exists(path)) replace_file(path, revision.text);

  print(fmt::format("{}: {} entries; {} added, {} removed.\n", path, file.entries.size(),
                    revision.added, revision.removed));
  if (revision.bounded > 0)
    print(fmt::format("Entries that now say how bad their failure is: {}.\n", revision.bounded));
  for (const std::string& fields : revision.contracts.loosened)
    print(fmt::format("The file now accepts a looser contract: {}.\n", one_line(fields)));
  if (revision.stale > 0) {
    print(fmt::format("Entries that fit none of these results: {}. --prune removes them.\n",
                      revision.stale));
  }
  ExitStatus status = ExitStatus::all_well;
  for (const size_t at : file.reason_lines) {
    if (!file.reason_at(at).empty()) continue;
    print(file.place(at) + ": write the reason here, or accept again with --reason=TEXT\n");
    status = ExitStatus::failures;
  }
  return status;
}

}  // namespace

Subcommand accept_command() {
  return {"accept",
          "Writes or updates a known-failures file from saved results",
          R"(Usage: ulpgate accept --known-failures=FILE [OPTIONS] RESULTS...

Lists the failures and skips in RESULTS, which --json wrote, with how bad each failure is and the
contract that they were judged under, and removes the entries that they contradict. Other entries,
reasons and comments stay. Given results from several machines, an entry allows what each had.

  --reason=TEXT                   Why the new failures are accepted. Without it their reasons are
                                  left blank for you to write, and the exit status is 1
  --match=REGEX                   Accepts only the cases in whose "CAUSE REPRO" this is found
  --prune                         Removes the entries that fit none of the results

Example:
  ulpgate --batch=ci --json=results.jsonl
  ulpgate accept --known-failures=known.txt --reason='bug 4711' results.jsonl
)",
          accept,
          {"--known-failures"}};
}

}  // namespace ulpgate
