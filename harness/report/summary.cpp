#include "harness/report/summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "core/text.hpp"
#include "harness/report/plain_text.hpp"
#include "harness/run_causes.hpp"

namespace ulpgate {
namespace {

constexpr size_t max_kept_texts = 1000;

std::string counts_by_reason(std::string_view title, const TextCounts& reasons, size_t most) {
  std::string text;
  for (const auto& [reason, cases] : reasons.ranked("for other reasons", most)) {
    text += fmt::format("{:>8}  {}\n", cases, one_line(reason));
  }
  return text.empty() ? "" : fmt::format("{}:\n{}", title, text);
}

}  // namespace

void TextCounts::add(std::string_view text) {
  ++total_;
  if (const auto found = counts_.find(text); found != counts_.end()) {
    ++found->second;
  } else if (counts_.size() < max_kept_texts) {
    counts_.emplace(text, 1);
  }
}

std::vector<std::pair<std::string, size_t>> TextCounts::ranked(std::string_view others,
                                                               size_t most) const {
  std::vector<std::pair<std::string, size_t>> texts(counts_.begin(), counts_.end());
  std::ranges::stable_sort(texts, std::greater(), [](const auto& entry) { return entry.second; });
  texts.resize(std::min(texts.size(), most));
  size_t left = total_;
  for (const auto& [text, count] : texts) left -= count;
  if (left > 0) texts.emplace_back(others, left);
  return texts;
}

void Summary::add(const Result& result) {
  if (result.status == Status::skipped) skips_.add(result.detail);
  if (result.status == Status::known) known_reasons_.add(result.known_reason);
  if (!result.surprise.empty()) ++surprises_;
  if (is_red(result)) {
    ++red_;
    faults_.add(number_of(result), result);
  }
  if (!result.contract.value_or("").empty())
    contracts_.add(result.backend + ": " + *result.contract);
  has_checked_[result.backend] |= result.status != Status::skipped;
  has_bad_input_ = has_bad_input_ || result.cause == bad_input_cause;
  ++counts_[static_cast<size_t>(result.status)];
}

size_t Summary::total() const { return std::accumulate(counts_.begin(), counts_.end(), listed_); }

ExitStatus Summary::exit_status() const {
  if (has_bad_input_ || has_error_) return ExitStatus::bad_input;
  if (red_ + missing_ > 0) return ExitStatus::failures;
  return needs_results_ && (total() == 0 || !idle_backends().empty()) ? ExitStatus::nothing_checked
                                                                      : ExitStatus::all_well;
}

std::vector<std::string> Summary::idle_backends() const {
  std::vector<std::string> idle;
  for (const auto& [backend, has_checked] : has_checked_) {
    if (!has_checked) idle.push_back(backend);
  }
  return idle;
}

std::vector<std::string> Summary::contract_notes() const {
  std::vector<std::string> notes;
  for (const auto& [text, cases] : contracts_.ranked("other contracts")) {
    notes.push_back(one_line(fmt::format("Contract in {} of {}", counted(cases, "case"), text)));
  }
  return notes;
}

std::vector<std::string> Summary::notes() const {
  std::vector<std::string> notes = contract_notes();
  notes.append_range(notes_);
  return notes;
}

std::string Summary::shortfall() const {
  if (has_error_) return "The run ended with an error.";
  if (missing_ > 0) {
    return fmt::format("Unfinished: {} of {} cases have no result.", missing_, total() + missing_);
  }
  if (exit_status() != ExitStatus::nothing_checked) return "";
  if (total() == count(Status::skipped)) return "Nothing was checked.";
  return one_line(fmt::format("Nothing was checked on {}.", join(idle_backends(), ", ")));
}

std::string Summary::verdict() const {
  const std::string cases = counted(total(), "case");
  const std::string lack = shortfall();
  if (red_ == 0) return lack.empty() ? fmt::format("All is well in {}.", cases) : lack;
  return fmt::format("{} of {} {} red.{}{}", red_, cases, red_ == 1 ? "is" : "are",
                     lack.empty() ? "" : " ", lack);
}

std::string Summary::counts_text() const {
  std::string text;
  for (const std::string& note : notes()) text += one_line(note) + "\n";
  if (const std::string lack = shortfall(); !lack.empty()) text += lack + "\n";
  text += fmt::format(
      "tests:{} passed:{} skipped:{} mistrusted:{} unimplemented:0 invalid_arguments:0 failed:{} "
      "listed:{}",
      total(), count(Status::passed), count(Status::skipped), count(Status::mistrusted),
      count(Status::failed), listed_);
  if (count(Status::known) > 0) text += fmt::format(" known:{}", count(Status::known));
  if (surprises_ > 0) text += fmt::format(" unexpected:{}", surprises_);
  return text + "\n";
}

std::string Summary::reasons_text(size_t most) const {
  return counts_by_reason("Skipped", skips_, most) +
         counts_by_reason("Known failures", known_reasons_, most);
}

}  // namespace ulpgate
