// Results, or else a known-failures file, and all that is done with them.

#include "cli/gate/known_update.hpp"
#include "cli/gate/run_diff.hpp"
#include "cli/gate/saved_runs.hpp"
#include "core/error.hpp"
#include "harness/report/reports.hpp"
#include "harness/report/result_json.hpp"
#include "harness/report/result_text.hpp"
#include "tests/fuzz/target.hpp"

namespace ulpgate::fuzz {
namespace {

// After a form feed comes a second file.
void read_results(std::string_view text) {
  const size_t cut = text.find('\f');
  std::vector<std::string> paths{scratch_file("first.jsonl", text.substr(0, cut))};
  if (cut != text.npos) paths.push_back(scratch_file("second.jsonl", text.substr(cut + 1)));
  const SavedRuns runs(paths);
  runs.notes();
  Reports reports({.junit_path = "/dev/null",
                   .markdown_path = "/dev/null",
                   .html_path = "/dev/null",
                   .compares_backends = true,
                   .shows_results = false});
  runs.visit_in_turn([&](Result& result) {
    const std::string line = to_json(result);
    require(to_json(result_from_json(line)) == line, "a result is read back as it was: " + line);
    result_text(0, result, false);
    reports.add(result);
  });
  reports.finish();
  RunDiff(paths.front(), paths.back(), 2).markdown();
  if (paths.size() == 1) {
    KnownUpdate update({KnownFile::parse("known", "format: 1\nbackend: model\n"), runs.backends()},
                       {"a reason"});
    runs.visit_in_turn([&](Result& result) { update.observe(result); });
    update.revise();
  }
  runs.check_shards();
  runs.visit_merged([](Result& /*result*/) {});
}

void read_known_failures(std::string_view text) {
  KnownFailures known(KnownFile::parse("known", text), std::vector<std::string>{"onednn"});
  Result result{.status = Status::failed,
                .repro = "--matmul --fill=uniform 2x3:3x4",
                .cause = "crash",
                .backend = "onednn"};
  known.apply(result);
  known.stale_note();
  KnownUpdate update(std::move(known), {"a reason"});
  update.observe(result);
  const std::string revised = update.revise().text;
  try {
    KnownFile::parse("revised", revised);
  } catch (const InputError& error) {
    require(false, fmt::format("an updated file is valid: {}\n{}", error.what(), revised));
  }
}

}  // namespace

void run_target(std::string_view input) {
  input.starts_with('{') ? read_results(input) : read_known_failures(input);
}

}  // namespace ulpgate::fuzz
