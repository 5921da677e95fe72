#include <optional>
#include <utility>

#include "cli/gate/known_failures.hpp"
#include "cli/gate/run_diff.hpp"
#include "cli/gate/saved_runs.hpp"
#include "cli/subcommand.hpp"
#include "core/error.hpp"
#include "core/naming.hpp"
#include "core/text.hpp"
#include "harness/supervise/interrupt.hpp"

// The commands that read results files and run nothing.
namespace ulpgate {
namespace {

std::vector<std::string_view> options_of_reports() {
  return {"--json", "--junit", "--markdown", "--html", "--known-failures"};
}

ExitStatus write_reports(CommandLine&& line, bool merges) {
  expect_only_files(line.arguments, merges ? "merge" : "report");
  ReportOptions options = line.report_options(line.arguments);
  if (merges) refuse_to_overwrite_shard(options.json_path, [](const RunPlace&) { return true; });
  std::optional<SavedRuns> runs;
  std::optional<KnownFailures> known;
  Reports::report_bad_input(options, /*keeps_json=*/false, [&] {
    runs.emplace(line.arguments);
    if (merges) runs->check_shards();
    if (line.known_failures_path.empty()) return;
    known = KnownFailures::open(line.known_failures_path, runs->backends());
  });
  options.compares_backends = runs->backends().size() > 1;
  // Only merge can tell a shard that had no cases from a run that died before its first result.
  options.expected =
      merges ? runs->results() : runs->cases() + runs->missing() + runs->empty_files();
  options.shows_only_red = true;
  Interrupt::start_catching();
  Reports reports(options);
  const auto judge = [&](Result& result) {
    if (known) known->apply(result);
  };
  return reports.finish_after([&] {
    if (merges) {
      runs->visit_merged([&](Result& result) {
        judge(result);
        reports.add(result);
      });
    } else {
      runs->visit_each_case(judge, [&](const Result& result) { reports.add(result); });
    }
    if (merges && !runs->has_places()) {
      reports.add_note("These files name no run, so missing results would not show.");
    }
    for (const std::string& sentence : runs->notes()) reports.add_note(sentence);
    if (known && runs->is_whole()) reports.add_note(known->stale_note());
    if (known) reports.add_note(known->upgrade_note());
  });
}

ExitStatus report(CommandLine line) { return write_reports(std::move(line), false); }

ExitStatus merge(CommandLine line) { return write_reports(std::move(line), true); }

double take_factor(Words& arguments) {
  const std::string text = take_option(arguments, "factor").value_or("2");
  return naming("--factor", [&] {
    if (const double factor = parse_real(text); factor >= 1) return factor;
    throw InputError("expected 1 or more, got {}", text);
  });
}

ExitStatus diff(CommandLine line) {
  const double factor = take_factor(line.arguments);
  expect_only_files(line.arguments, "diff");
  if (line.arguments.size() != 2) throw InputError("expected ulpgate diff OLD NEW");
  const std::string markdown_path = line.report_options(line.arguments).markdown_path;
  std::optional<RunDiff> changes;
  Reports::report_bad_input({.markdown_path = markdown_path}, /*keeps_json=*/false,
                            [&] { changes.emplace(line.arguments[0], line.arguments[1], factor); });
  if (!markdown_path.empty()) {
    Output file(markdown_path);
    file.write(changes->markdown());
    file.close();
  }
  print(changes->text());
  return changes->exit_status();
}

}  // namespace

Subcommand report_command() {
  return {"report", "Writes reports from saved results",
          R"(Usage: ulpgate report [OPTIONS] RESULTS...

RESULTS are files that --json wrote, of any runs and backends. --html, --junit, --markdown, --json
and --known-failures work as in ulpgate --help, and the exit status is that of a run.

Example:
  ulpgate report --html=report.html onednn.jsonl torch.jsonl
)",
          report, options_of_reports()};
}

Subcommand merge_command() {
  return {"merge", "Joins the shards of a run",
          R"(Usage: ulpgate merge [OPTIONS] RESULTS...

RESULTS are the files that the shards' --json wrote. A shard that is missing, doubled, unfinished or
from another run is an error. Otherwise the reports and the exit status are those of a single run.
--json, --html, --junit, --markdown and --known-failures work as in ulpgate --help.

Example:
  mpirun -n 4 ulpgate --batch=ci --shard=auto --json=results.jsonl
  ulpgate merge --json=results.jsonl results.*-of-4.jsonl
)",
          merge, options_of_reports()};
}

Subcommand diff_command() {
  return {"diff",
          "Compares two results files",
          R"(Usage: ulpgate diff [OPTIONS] OLD NEW

The exit status is 1 for a new or worse failure, another cause, a new skip, a loss of accuracy, a
looser contract or an unfinished NEW, and 3 if NEW checked no case of OLD.

  --factor=X                      How far the largest error of a pass may grow (default: 2)
  --markdown=FILE                 Writes the changes for a pull request
)",
          diff,
          {"--markdown"}};
}

}  // namespace ulpgate
