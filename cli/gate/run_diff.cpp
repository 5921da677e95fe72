#include "cli/gate/run_diff.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <set>
#include <unordered_map>
#include <utility>

#include "cli/gate/case_name.hpp"
#include "cli/gate/saved_runs.hpp"
#include "harness/report/markdown_text.hpp"
#include "harness/report/plain_text.hpp"
#include "harness/report/table.hpp"

namespace ulpgate {
namespace {

struct KindName {
  std::string_view title;
  std::string_view count;
};

constexpr std::array<KindName, RunDiff::kinds> kind_names{{
    {"New failures", "new_failures"},
    {"Failing with another cause", "other_cause"},
    {"Now skipped", "now_skipped"},
    {"Less accurate, though passing", "less_accurate"},
    {"Fixed", "fixed"},
    {"Skipped before, passing now", "now_run"},
    {"More accurate", "more_accurate"},
    {"New cases that do not fail", "added"},
    {"Cases that are gone", "gone"},
}};

// Regressions and fixes are listed in full.
constexpr size_t max_others_shown = 10;

struct Accuracy {
  std::string output;
  int64_t count;
  int64_t inexact;
  double max_abs;
  double max_ulp;
};

// As much of a result as is compared.
struct Brief {
  std::string repro;
  std::string backend;
  Status status;
  std::string why;  // A failure's cause, or the reason for a skip
  std::vector<Accuracy> outputs;

  std::string state() const {
    if (status == Status::passed) return "passed";
    return fmt::format("{} ({})", status == Status::skipped ? "skipped" : "failed", why);
  }
};

struct Side {
  std::vector<Brief> results;
  std::vector<std::string> keys;  // Without the backend
  std::set<std::string> backends;
  std::set<std::string> versions;
  size_t missing = 0;
  int64_t run_cases = 0;

  explicit Side(const std::string& path) {
    missing = for_each_result(path, [&](Result& result) {
      CaseName name = CaseName::of_repro(result.repro);
      name.backend.clear();
      keys.push_back(name.key());
      backends.insert(result.backend);
      run_cases = std::max(run_cases, result.run.cases);
      if (!result.version.empty()) versions.insert(result.backend + " [" + result.version + "]");
      Brief& brief = results.emplace_back(
          Brief{std::move(result.repro), std::move(result.backend), result.status,
                std::move(result.status == Status::skipped ? result.detail : result.cause)});
      for (const OutputResult& output : result.outputs) {
        brief.outputs.push_back(
            {output.name, output.count, output.inexact, output.max_abs, output.max_ulp});
      }
    });
  }

  std::string description(std::string_view label, const std::string& path) const {
    std::string text = fmt::format("{}: {}, {} results", label, path, results.size());
    for (const std::string& version : versions) text += ", " + version;
    return missing == 0 ? text : fmt::format("{}; unfinished, {} are missing", text, missing);
  }
};

// The data are the same, so absolute errors compare. ULPs would not do: the largest is wherever a
// result happens to be near zero.
bool is_worse(const Accuracy& now, const Accuracy& before, double factor) {
  return now.inexact > 0 && (before.inexact == 0 || now.max_abs > factor * before.max_abs);
}

using Change = std::pair<RunDiff::Kind, std::string>;

std::optional<Change> accuracy_change(const Brief& before, const Brief& now, double factor) {
  std::optional<Change> change;
  for (const Accuracy& to : now.outputs) {
    const auto from = std::ranges::find(before.outputs, to.output, &Accuracy::output);
    if (from == before.outputs.end()) continue;
    const bool has_worsened = is_worse(to, *from, factor);
    if (!has_worsened && !is_worse(*from, to, factor)) continue;
    const auto exact = [](const Accuracy& side) {
      return percent(OutputResult{.count = side.count, .inexact = side.inexact}.exact_share());
    };
    change = {has_worsened ? RunDiff::less_accurate : RunDiff::more_accurate,
              fmt::format("{}: abs {} -> {}, ulp {} -> {}, exact {} -> {}", to.output,
                          brief(from->max_abs), brief(to.max_abs), brief(from->max_ulp),
                          brief(to.max_ulp), exact(*from), exact(to))};
    if (has_worsened) break;
  }
  return change;
}

std::optional<Change> change_of(const Brief* before, const Brief& now, double factor) {
  if (before == nullptr) {
    return Change(is_failure(now.status) ? RunDiff::new_failure : RunDiff::added,
                  "not run -> " + now.state());
  }
  const auto as = [&](RunDiff::Kind kind) {
    return Change(kind, before->state() + " -> " + now.state());
  };
  if (is_failure(now.status)) {
    if (!is_failure(before->status)) return as(RunDiff::new_failure);
    if (before->why != now.why) return as(RunDiff::other_cause);
  } else if (now.status == Status::skipped) {
    if (before->status != Status::skipped) return as(RunDiff::now_skipped);
  } else if (before->status == Status::passed) {
    return accuracy_change(*before, now, factor);
  } else {
    return as(is_failure(before->status) ? RunDiff::fixed : RunDiff::now_runs);
  }
  return std::nullopt;
}

std::string entry(const Brief& result, const std::string& what) {
  return fmt::format("  {}\n      {}\n", one_line(result.repro), one_line(what));
}

}  // namespace

RunDiff::RunDiff(const std::string& old_path, const std::string& new_path, double factor) {
  const Side before(old_path);
  const Side now(new_path);
  notes_ = {before.description("Old", old_path), now.description("New", new_path)};
  missing_ = now.missing;
  // Two runs of one backend each are compared whatever their backends are.
  const bool needs_backend = before.backends.size() > 1 || now.backends.size() > 1;
  const auto key = [&](const Side& side, size_t index) {
    return needs_backend ? side.results[index].backend + side.keys[index] : side.keys[index];
  };
  std::unordered_map<std::string, std::pair<const Brief*, bool>> earlier;
  for (size_t index = 0; index < before.results.size(); ++index) {
    earlier.try_emplace(key(before, index), &before.results[index], false);
  }
  for (size_t index = 0; index < now.results.size(); ++index) {
    const auto found = earlier.find(key(now, index));
    const Brief* same = found == earlier.end() ? nullptr : found->second.first;
    if (same != nullptr) {
      found->second.second = true;
      ++in_both_;
    }
    if (const std::optional<Change> change = change_of(same, now.results[index], factor)) {
      changes_[change->first].push_back(entry(now.results[index], change->second));
    }
  }
  for (size_t index = 0; index < before.results.size(); ++index) {
    const Brief& result = before.results[index];
    if (earlier[key(before, index)].second) continue;
    changes_[gone].push_back(entry(result, result.state() + " -> not run"));
  }
  // A lone shard lacks cases that its run has not dropped.
  if (std::ssize(now.results) < now.run_cases) missing_ += changes_[gone].size();
}

size_t RunDiff::regressions() const {
  size_t count = 0;
  for (size_t kind = 0; kind < fixed; ++kind) count += changes_[kind].size();
  return count;
}

ExitStatus RunDiff::exit_status() const {
  if (regressions() + missing_ > 0) return ExitStatus::failures;
  return in_both_ == 0 ? ExitStatus::nothing_checked : ExitStatus::all_well;
}

std::string RunDiff::verdict() const {
  if (regressions() > 0) return fmt::format("Cases that got worse: {}.", regressions());
  if (missing_ > 0) return "The new results are not a whole run.";
  return in_both_ == 0 ? "The runs have no case in common." : "No case got worse.";
}

std::string RunDiff::listing(size_t kind, size_t most) const {
  const std::vector<std::string>& entries = changes_[kind];
  std::string text;
  for (size_t i = 0; i < std::min(entries.size(), most); ++i) text += entries[i];
  return entries.size() <= most ? text
                                : fmt::format("{}  and {} more\n", text, entries.size() - most);
}

std::string RunDiff::text() const {
  std::string text;
  for (const std::string& note : notes_) text += one_line(note) + "\n";
  std::string counts = fmt::format("compared:{}", in_both_);
  for (size_t kind = 0; kind < kinds; ++kind) {
    const size_t count = changes_[kind].size();
    counts += fmt::format(" {}:{}", kind_names[kind].count, count);
    if (count == 0) continue;
    text += fmt::format("{} ({}):\n{}", kind_names[kind].title, count,
                        listing(kind, kind <= fixed ? count : max_others_shown));
  }
  return fmt::format("{}{}\n{}\n", text, verdict(), counts);
}

std::string RunDiff::markdown() const {
  std::string text =
      markdown::title(exit_status() == ExitStatus::all_well, "ulpgate diff: " + verdict());
  for (const std::string& note : notes_) text += "- " + markdown::text(note) + "\n";
  for (size_t kind = 0; kind < kinds; ++kind) {
    if (changes_[kind].empty()) continue;
    text += fmt::format("\n### {} ({})\n\n{}", kind_names[kind].title, changes_[kind].size(),
                        markdown::block(listing(kind, max_others_shown)));
  }
  return text;
}

}  // namespace ulpgate
