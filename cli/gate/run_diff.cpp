#include "cli/gate/run_diff.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "cli/gate/case_name.hpp"
#include "cli/gate/saved_runs.hpp"
#include "cli/gate/severity.hpp"
#include "harness/contract_change.hpp"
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
    {"Failing worse, or elsewhere", "worse_failures"},
    {"Now skipped", "now_skipped"},
    {"Less accurate, though passing", "less_accurate"},
    {"Judged under a looser contract", "looser_contract"},
    {"Fixed", "fixed"},
    {"Skipped before, passing now", "now_run"},
    {"More accurate", "more_accurate"},
    {"New cases that do not fail", "added"},
    {"Cases that are gone", "gone"},
}};

// Regressions and fixes are listed in full, but for a looser contract, which every case shares.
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
  Severity severity;
  std::optional<std::string> contract;
  std::string contract_option;  // The value of its own --contract
  std::string key;              // Without that and the backend
  std::vector<Accuracy> outputs;

  std::string state() const {
    if (status == Status::passed) return "passed";
    return fmt::format("{} ({})", status == Status::skipped ? "skipped" : "failed", why);
  }
};

Brief brief_of(Result& result) {
  CaseName name = CaseName::of_repro(result.repro);
  const std::string option = name.contract_word();
  name.backend.clear();
  std::erase(name.words, option);
  Brief brief{.status = result.status,
              .why = result.status == Status::skipped ? result.detail : result.cause,
              .severity = Severity::of(result),
              .contract = std::move(result.contract),
              .contract_option = split_option(option).value,
              .key = name.key()};
  brief.repro = std::move(result.repro);
  brief.backend = std::move(result.backend);
  for (const OutputResult& output : result.outputs) {
    brief.outputs.push_back(
        {output.name, output.count, output.inexact, output.max_abs, output.max_ulp});
  }
  return brief;
}

struct Side {
  std::vector<Brief> results;
  std::set<std::string> backends;
  std::set<std::string> versions;
  Coverage coverage;

  explicit Side(const std::string& path) {
    CoverageCounter counter;
    const bool is_torn = for_each_result(path, [&](Result& result) {
      counter.add(result);
      backends.insert(result.backend);
      if (!result.version.empty()) versions.insert(result.backend + " [" + result.version + "]");
      results.push_back(brief_of(result));
    });
    coverage = std::move(counter).finish(is_torn);
  }

  std::string description(std::string_view label, const std::string& path) const {
    std::string text = fmt::format("{}: {}, {}", label, path, counted(coverage.cases, "case"));
    for (const std::string& version : versions) text += ", " + version;
    if (coverage.missing == 0) return text;
    return fmt::format("{}; unfinished, {} are missing", text, coverage.missing);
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
  std::unordered_map<std::string_view, const Accuracy*> judged;
  for (const Accuracy& to : now.outputs) judged.emplace(to.output, &to);
  for (const Accuracy& from : before.outputs) {
    const auto found = judged.find(from.output);
    if (found == judged.end())
      return Change(RunDiff::now_skipped, from.output + " is no longer judged");
    const Accuracy& to = *found->second;
    const bool has_worsened = is_worse(to, from, factor);
    if (!has_worsened && !is_worse(from, to, factor)) continue;
    const auto exact = [](const Accuracy& side) {
      return percent(OutputResult{.count = side.count, .inexact = side.inexact}.exact_share());
    };
    change = {has_worsened ? RunDiff::less_accurate : RunDiff::more_accurate,
              fmt::format("{}: abs {} -> {}, ulp {} -> {}, exact {} -> {}", to.output,
                          brief(from.max_abs), brief(to.max_abs), brief(from.max_ulp),
                          brief(to.max_ulp), exact(from), exact(to))};
    if (has_worsened) break;
  }
  return change;
}

std::optional<Change> outcome_change(const Brief* before, const Brief& now, double factor) {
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
    if (const std::string excess = before->severity.excess(now.severity); !excess.empty())
      return Change(RunDiff::worse_failure, now.why + ": " + excess);
  } else if (now.status == Status::skipped) {
    if (before->status != Status::skipped) return as(RunDiff::now_skipped);
  } else if (before->status == Status::passed) {
    return accuracy_change(*before, now, factor);
  } else {
    return as(is_failure(before->status) ? RunDiff::fixed : RunDiff::now_runs);
  }
  return std::nullopt;
}

std::optional<Change> change_of(const Brief* before, const Brief& now, double factor) {
  std::optional<Change> change = outcome_change(before, now, factor);
  if (before == nullptr || (change && change->first < RunDiff::fixed)) return change;
  // Where a result does not state its contract, the option is all that is known of it.
  const std::string fields = before->contract && now.contract
                                 ? loosened_fields(*before->contract, *now.contract)
                                 : loosened_fields(before->contract_option, now.contract_option);
  return fields.empty() ? change : Change(RunDiff::looser_contract, fields);
}

// The old result that a new one is compared with: that of its case; or if there is none, one that
// differs from it in --contract alone, and whose own case is gone.
class Pairing {
 public:
  // Two runs of one backend each are compared whatever their backends are.
  Pairing(const Side& before, const Side& now)
      : needs_backend_(before.backends.size() > 1 || now.backends.size() > 1) {
    for (const Brief& result : now.results) current_.insert(case_of(result));
    for (const Brief& result : before.results) {
      by_case_.try_emplace(case_of(result), &result);
      if (!current_.contains(case_of(result))) left_over_.try_emplace(key_of(result), &result);
    }
  }

  std::string case_of(const Brief& result) const {
    return key_of(result) + "\n" + result.contract_option;
  }

  const Brief* earlier(const Brief& now) const {
    if (const auto same = by_case_.find(case_of(now)); same != by_case_.end()) return same->second;
    const auto kin = left_over_.find(key_of(now));
    return kin == left_over_.end() ? nullptr : kin->second;
  }

 private:
  std::string key_of(const Brief& result) const {
    return needs_backend_ ? result.backend + result.key : result.key;
  }

  bool needs_backend_;
  std::unordered_set<std::string> current_;
  std::unordered_map<std::string, const Brief*> by_case_;
  std::unordered_map<std::string, const Brief*> left_over_;
};

std::string entry(const Brief& result, const std::string& what) {
  return fmt::format("  {}\n      {}\n", one_line(result.repro), one_line(what));
}

}  // namespace

RunDiff::RunDiff(const std::string& old_path, const std::string& new_path, double factor) {
  const Side before(old_path);
  const Side now(new_path);
  notes_ = {before.description("Old", old_path), now.description("New", new_path)};
  missing_ = now.coverage.missing;
  const Pairing pairing(before, now);
  std::unordered_set<std::string> paired;
  std::unordered_set<std::string> compared;
  // A case that comes twice counts once, by its gravest change.
  std::unordered_map<std::string, size_t> places;
  std::vector<Change> changes;
  for (const Brief& result : now.results) {
    const Brief* same = pairing.earlier(result);
    if (same != nullptr) {
      paired.insert(pairing.case_of(*same));
      compared.insert(pairing.case_of(result));
      has_checked_ = has_checked_ || result.status != Status::skipped;
    }
    std::optional<Change> change = change_of(same, result, factor);
    if (!change) continue;
    change->second = entry(result, change->second);
    const auto [place, is_new] = places.try_emplace(pairing.case_of(result), changes.size());
    if (is_new) changes.push_back(*change);
    changes[place->second] = std::min(changes[place->second], *change);
  }
  in_both_ = compared.size();
  for (auto& [kind, text] : changes) changes_[kind].push_back(std::move(text));
  for (const Brief& result : before.results) {
    if (paired.insert(pairing.case_of(result)).second)
      changes_[gone].push_back(entry(result, result.state() + " -> not run"));
  }
  // A lone shard lacks cases that its run has not dropped.
  if (now.coverage.is_partial) missing_ += changes_[gone].size();
}

size_t RunDiff::regressions() const {
  size_t count = 0;
  for (size_t kind = 0; kind < fixed; ++kind) count += changes_[kind].size();
  return count;
}

ExitStatus RunDiff::exit_status() const {
  if (regressions() + missing_ > 0) return ExitStatus::failures;
  return has_checked_ ? ExitStatus::all_well : ExitStatus::nothing_checked;
}

std::string RunDiff::verdict() const {
  if (regressions() > 0) return fmt::format("Cases that got worse: {}.", regressions());
  if (missing_ > 0) return "The new results are not a whole run.";
  if (in_both_ == 0) return "The runs have no case in common.";
  return has_checked_ ? "No case got worse." : "The new run skipped every case that both have.";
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
    text += fmt::format(
        "{} ({}):\n{}", kind_names[kind].title, count,
        listing(kind, kind <= fixed && kind != looser_contract ? count : max_others_shown));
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
