#include "cli/gate/known_update.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "cli/gate/skip_patterns.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "harness/report/plain_text.hpp"
#include "harness/run_causes.hpp"

namespace ulpgate {
namespace {

bool has_cause(const Words& outcomes) { return std::ranges::any_of(outcomes, is_cause); }

}  // namespace

bool KnownUpdate::Observed::is_allowed(const std::string& outcome, const KnownEntry& entry) const {
  return entry.allows(outcome, severities.at(outcome));
}

Severity KnownUpdate::Observed::bound_for(const Words& listed) const {
  Severity bound;
  for (const auto& [outcome, severity] : severities) {
    if (std::ranges::contains(listed, outcome)) bound.widen(severity);
  }
  return bound;
}

KnownUpdate::KnownUpdate(KnownFailures known, Options options)
    : known_(std::move(known)), options_(std::move(options)) {}

void KnownUpdate::observe(const Result& result) {
  if (result.cause == bad_input_cause) {
    throw InputError("a case could not use its input, which no entry can excuse: {}",
                     result.detail);
  }
  CaseName name = known_.name_of(result);
  if (name.words.empty()) throw InputError("a result has no repro");
  const auto [place, is_new] = places_.try_emplace(name.key(), cases_.size());
  if (is_new) cases_.push_back({.name = name, .entries = known_.entries_for(name)});
  Observed& observed = cases_[place->second];
  const std::string outcome = outcome_of(result);
  if (!std::ranges::contains(observed.outcomes, outcome)) observed.outcomes.push_back(outcome);
  std::ranges::sort(observed.outcomes);
  observed.severities[outcome].widen(Severity::of(result));
  // Whoever picks some failures with --match does not mean to accept a looser contract.
  if (result.contract && (!options_.matches || known_.file().contracts.empty()))
    contracts_.observe(name, *result.contract);
  if (result.status == Status::skipped) {
    observed.skip_reason = trimmed(one_line(result.detail)).empty()
                               ? "not supported"
                               : std::string(trimmed(one_line(result.detail)));
  }
  observed.is_chosen =
      observed.is_chosen || !options_.matches || options_.matches(outcome + " " + name.text());
}

std::vector<bool> KnownUpdate::entries_to_remove() const {
  const KnownFile& file = known_.file();
  std::vector<bool> is_removed(file.entries.size());
  for (const Observed& observed : cases_) {
    if (!observed.is_chosen) continue;
    const bool is_explained =
        std::ranges::all_of(observed.outcomes, [&](const std::string& outcome) {
          return std::ranges::any_of(observed.entries, [&](size_t index) {
            return observed.is_allowed(outcome, file.entries[index]);
          });
        });
    for (const size_t index : observed.entries) {
      const KnownEntry& entry = file.entries[index];
      const bool still_holds = std::ranges::any_of(
          observed.outcomes,
          [&](const std::string& outcome) { return observed.is_allowed(outcome, entry); });
      const bool gets_its_reason = !options_.reason.empty() && file.reason_of(entry).empty();
      // A part of a run cannot list anew all the cases that a pattern stands for.
      const bool must_stay = still_holds || (entry.is_pattern && !options_.has_whole_runs);
      if (gets_its_reason || (!is_explained && !must_stay)) is_removed[index] = true;
    }
  }
  if (options_.prunes) {
    for (const size_t index : known_.stale()) is_removed[index] = true;
  }
  return is_removed;
}

KnownUpdate::Additions KnownUpdate::entries_to_add(const std::vector<bool>& is_removed) const {
  const KnownFile& file = known_.file();
  Additions additions;
  std::vector<LabelledCase> labelled;
  // The reason and the outcomes of each label but 0.
  std::map<std::pair<std::string, Words>, size_t> labels;
  std::vector<const std::pair<std::string, Words>*> meanings{nullptr};
  for (const Observed& observed : cases_) {
    labelled.push_back({&observed.name, 0});
    Words unlisted = observed.outcomes;
    bool is_still_listed = false;
    bool has_own_entry = false;
    std::string pattern_reason;
    for (const size_t index : observed.entries) {
      const KnownEntry& entry = file.entries[index];
      if (entry.is_pattern) pattern_reason = file.reason_of(entry);
      if (is_removed[index]) continue;
      is_still_listed = true;
      has_own_entry = !entry.is_pattern;
      std::erase_if(unlisted, [&](const std::string& outcome) {
        return observed.is_allowed(outcome, entry);
      });
    }
    if (unlisted.empty()) continue;
    // An entry of its own hides the patterns from a case.
    if (!has_own_entry) unlisted = observed.outcomes;
    if (!is_still_listed && unlisted == Words{std::string(passed_outcome)}) continue;
    const std::string& skip_reason = pattern_reason.empty() ? observed.skip_reason : pattern_reason;
    const bool is_skip = !has_cause(unlisted) && !skip_reason.empty();
    const bool lost_its_pattern = is_skip && !is_still_listed && !pattern_reason.empty();
    if (!observed.is_chosen && !lost_its_pattern) continue;
    const std::string& reason = is_skip ? skip_reason : options_.reason;
    if (is_skip && !is_still_listed) {
      const auto [label, is_new] = labels.try_emplace({reason, unlisted}, meanings.size());
      if (is_new) meanings.push_back(&label->first);
      labelled.back().label = label->second;
      continue;
    }
    const std::string topic = reason.empty() ? observed.name.words[0] + join(unlisted, "|") : "";
    additions[{!is_skip, reason, topic}].push_back(
        {.outcomes = unlisted, .name = observed.name, .bound = observed.bound_for(unlisted)});
  }
  for (Cover& cover : cover_with_patterns(labelled)) {
    const auto& [reason, outcomes] = *meanings[cover.label];
    additions[{false, reason}].push_back({outcomes, std::move(cover.name), cover.is_pattern});
  }
  return additions;
}

std::map<size_t, Severity> KnownUpdate::missing_bounds(const std::vector<bool>& is_removed) const {
  std::map<size_t, Severity> bounds;
  for (const Observed& observed : cases_) {
    for (const size_t index : observed.entries) {
      const KnownEntry& entry = known_.file().entries[index];
      if (is_removed[index] || !entry.bound.is_empty()) continue;
      if (Severity bound = observed.bound_for(entry.outcomes); !bound.is_empty())
        bounds[entry.line] = std::move(bound);
    }
  }
  return bounds;
}

// A new entry joins the others of its reason. A new reason for failures goes after the last
// failure, and one for skips at the end.
std::string KnownUpdate::rewritten(const std::vector<std::string>& lines,
                                   const std::vector<bool>& is_removed, const Additions& additions,
                                   const ContractUpdate::Changes& contracts) const {
  const KnownFile& file = known_.file();
  std::vector<bool> is_dropped(file.lines.size());
  std::map<size_t, size_t> group_ends;  // By the line of the reason
  std::set<size_t> kept_groups;
  size_t last_failure = file.entries.size();
  for (size_t index = 0; index < file.entries.size(); ++index) {
    const KnownEntry& entry = file.entries[index];
    is_dropped[entry.line] = is_removed[index];
    group_ends[entry.reason_line] = entry.line + 1;
    if (!is_removed[index]) kept_groups.insert(entry.reason_line);
    if (has_cause(entry.outcomes)) last_failure = index;
  }
  std::map<std::string, size_t> groups_by_reason;
  for (const auto& [line, end] : group_ends) groups_by_reason[file.reason_at(line)] = line;
  groups_by_reason.erase("");

  std::map<size_t, std::string> joined;    // By the line that they go before
  std::map<size_t, std::string> appended;  // Likewise, after those
  for (const size_t line : contracts.removed_lines) is_dropped[line] = true;
  for (const KnownContract& contract : contracts.added)
    joined[file.heading_lines] += contract.text() + "\n";
  const size_t end_of_failures = last_failure == file.entries.size()
                                     ? file.heading_lines
                                     : group_ends[file.entries[last_failure].reason_line];
  for (const bool has_failures : {true, false}) {
    for (const auto& [group, entries] : additions) {
      if (group.has_failures != has_failures) continue;
      std::string text;
      for (const KnownEntry& entry : entries) text += entry.text() + "\n";
      if (const auto old = groups_by_reason.find(group.reason); old != groups_by_reason.end()) {
        joined[group_ends[old->second]] += text;
        kept_groups.insert(old->second);
      } else {
        appended[has_failures ? end_of_failures : file.lines.size()] +=
            fmt::format("\nreason:{}{}\n{}", group.reason.empty() ? "" : " ", group.reason, text);
      }
    }
  }
  for (const auto& [line, end] : group_ends) {
    if (kept_groups.contains(line)) continue;
    is_dropped[line] = true;
    if (line > 0 && trimmed(file.lines[line - 1]).empty()) is_dropped[line - 1] = true;
  }
  std::string text;
  for (size_t line = 0; line <= file.lines.size(); ++line) {
    for (const auto* inserted : {&joined, &appended}) {
      if (const auto found = inserted->find(line); found != inserted->end()) text += found->second;
    }
    if (line < file.lines.size() && !is_dropped[line]) text += lines[line] + "\n";
  }
  return file.has_crlf ? join(split(text, '\n'), "\r\n") : text;
}

KnownUpdate::Revision KnownUpdate::revise() const {
  const std::vector<bool> is_removed = entries_to_remove();
  const Additions additions = entries_to_add(is_removed);
  const std::map<size_t, Severity> bounds = missing_bounds(is_removed);
  Revision revision{.removed = static_cast<size_t>(std::ranges::count(is_removed, true)),
                    .stale = options_.prunes ? 0 : known_.stale().size(),
                    .bounded = bounds.size(),
                    .contracts = contracts_.changes(known_)};
  for (const auto& [group, entries] : additions) revision.added += entries.size();
  std::vector<std::string> lines = known_.file().lines;
  for (const auto& [line, bound] : bounds) lines[line] = with_bound(lines[line], bound);
  if (const std::optional<size_t> line = known_.file().format_line)
    lines[*line] = fmt::format("format: {}", known_format_version);
  revision.text = rewritten(lines, is_removed, additions, revision.contracts);
  return revision;
}

}  // namespace ulpgate
