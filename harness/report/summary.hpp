#pragma once

#include <array>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "harness/report/faults.hpp"
#include "harness/report/status.hpp"
#include "harness/result.hpp"

namespace ulpgate {

enum class ExitStatus : uint8_t { all_well = 0, failures = 1, bad_input = 2, nothing_checked = 3 };

constexpr size_t max_reasons_shown = 20;

// Counts how often each text comes, in bounded memory.
class TextCounts {
 public:
  void add(std::string_view text);
  // The `most` most frequent ones, then what is left under the name `others`.
  std::vector<std::pair<std::string, size_t>> ranked(std::string_view others,
                                                     size_t most = max_reasons_shown) const;

 private:
  std::map<std::string, size_t, std::less<>> counts_;
  size_t total_ = 0;
};

// What a run came to. Its size does not grow with the number of results.
class Summary {
 public:
  void add(const Result& result);
  void add_listed() { ++listed_; }
  // Cases that were due and have no result.
  void add_missing(size_t cases) { missing_ += cases; }
  // A sentence on the run as a whole, unless it is empty.
  void add_note(std::string note) {
    if (!note.empty()) notes_.push_back(std::move(note));
  }
  void add_error(std::string message) {
    has_error_ = true;
    add_note(std::move(message));
  }
  void allow_no_results() { needs_results_ = false; }

  size_t total() const;
  size_t count(Status status) const { return counts_[static_cast<size_t>(status)]; }
  size_t red() const { return red_; }
  size_t surprises() const { return surprises_; }
  // The number that a result is shown under, before it is added.
  size_t number_of(const Result& result) const {
    return result.run.id.empty() ? total() : result.run.number;
  }
  ExitStatus exit_status() const;
  // The exit status in a sentence.
  std::string verdict() const;
  // Why the run is not green, where no single result says so; or nothing.
  std::string shortfall() const;
  // A sentence on each contract that differs from the default.
  std::vector<std::string> contract_notes() const;
  // Those, and the ones that were added.
  std::vector<std::string> notes() const;
  const Faults& faults() const { return faults_; }
  const TextCounts& known_reasons() const { return known_reasons_; }
  const TextCounts& skips() const { return skips_; }

  // The skips and the known failures, by reason.
  std::string reasons_text(size_t most) const;
  // Ends with the line of counts, as benchdnn prints it.
  std::string counts_text() const;

 private:
  std::vector<std::string> idle_backends() const;

  std::array<size_t, status_names.size()> counts_{};
  size_t listed_ = 0;
  size_t missing_ = 0;
  size_t red_ = 0;
  size_t surprises_ = 0;
  bool has_bad_input_ = false;
  bool has_error_ = false;
  bool needs_results_ = true;
  Faults faults_;
  TextCounts contracts_;
  std::map<std::string, bool> has_checked_;  // By backend
  TextCounts known_reasons_;
  TextCounts skips_;
  std::vector<std::string> notes_;
};

}  // namespace ulpgate
