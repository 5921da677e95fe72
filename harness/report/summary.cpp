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
constexpr size_t max_shown = 20;
// The failures of a shorter run are still on the screen.
constexpr size_t long_run = 10;

std::string reasons_text(std::string_view title, const TextCounts& reasons) {
  std::string text;
  for (const auto& [reason, cases] : reasons.ranked("for other reasons")) {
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

std::vector<std::pair<std::string, size_t>> TextCounts::ranked(std::string_view others) const {
  std::vector<std::pair<std::string, size_t>> texts(counts_.begin(), counts_.end());
  std::ranges::stable_sort(texts, std::greater(), [](const auto& entry) { return entry.second; });
  texts.resize(std::min(texts.size(), max_shown));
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
    red_codes_.add(red_code(result));
    if (++red_ <= max_shown) {
      first_failures_.push_back(
          one_line(fmt::format("  #{} {}: {}", number_of(result), red_code(result), result.repro)));
    }
  }
  has_bad_input_ = has_bad_input_ || result.cause == bad_input_cause;
  ++counts_[static_cast<size_t>(result.status)];
}

size_t Summary::total() const { return std::accumulate(counts_.begin(), counts_.end(), listed_); }

ExitStatus Summary::exit_status() const {
  if (has_bad_input_ || has_error_) return ExitStatus::bad_input;
  if (red_ + missing_ > 0) return ExitStatus::failures;
  return needs_results_ && total() == count(Status::skipped) ? ExitStatus::nothing_checked
                                                             : ExitStatus::all_well;
}

std::string Summary::shortfall() const {
  if (has_error_) return "The run ended with an error.";
  if (missing_ > 0) {
    return fmt::format("Unfinished: {} of {} cases have no result.", missing_, total() + missing_);
  }
  return exit_status() == ExitStatus::nothing_checked ? "Nothing was checked." : "";
}

std::string Summary::verdict() const {
  const std::string cases = fmt::format("{} case{}", total(), total() == 1 ? "" : "s");
  const std::string lack = shortfall();
  if (red_ == 0) return lack.empty() ? fmt::format("All is well in {}.", cases) : lack;
  return fmt::format("{} of {} {} red.{}{}", red_, cases, red_ == 1 ? "is" : "are",
                     lack.empty() ? "" : " ", lack);
}

std::string Summary::counts_text() const {
  std::string text;
  for (const std::string& note : notes_) text += one_line(note) + "\n";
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

std::string Summary::skips_text() const { return reasons_text("Skipped", skips_); }

std::string Summary::known_text() const { return reasons_text("Known failures", known_reasons_); }

std::string Summary::failures_text() const {
  if (red_ == 0 || total() <= long_run) return "";
  const std::string text =
      fmt::format("{}:\n{}\n", surprises_ == 0 ? "Failed or mistrusted" : "Failed or unexpected",
                  join(first_failures_, "\n"));
  const size_t left = red_ - first_failures_.size();
  return left == 0 ? text : fmt::format("{}  and {} more\n", text, left);
}

}  // namespace ulpgate
