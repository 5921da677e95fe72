#pragma once

#include <functional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "cli/gate/shard.hpp"
#include "drivers/grammar/cases.hpp"

namespace ulpgate {

constexpr size_t max_cases = 10'000'000;

// The cases of a command line, and which of them this process runs. The arguments are read anew for
// each step, so no list of cases is ever held.
class Plan {
 public:
  // Checks every case. Throws InputError.
  Plan(std::span<const std::string> arguments, const Shard& shard, size_t start);

  bool only_lists() const { return only_lists_; }
  bool compares_backends() const { return compares_backends_; }
  const std::vector<std::string>& backends() const { return backends_; }
  // The files that results depend on: plugins, what their settings name, graphs and tensors.
  const std::set<std::string>& sources() const { return sources_; }
  // Those and the batch files.
  std::vector<std::string> files() const;
  size_t all_cases() const { return place_.cases; }
  size_t own_cases() const { return place_.shard_cases; }
  RunPlace place_of(size_t number) const;
  // The number of the first own case from `number` on, or all_cases().
  size_t next_own(size_t number) const;

  // Visits the own cases from `first` on, each with its number.
  void visit(size_t first, const std::function<void(size_t, PlannedCase&)>& visit,
             Detail detail = Detail::whole);

 private:
  void refuse_too_many();
  void note_sources(const Selection& selection);
  void note_backend(const std::string& backend);

  std::span<const std::string> arguments_;
  BatchTexts texts_;
  size_t start_;
  bool only_lists_ = false;
  bool compares_backends_ = false;
  std::vector<std::string> backends_;
  std::set<std::string> sources_;
  std::vector<bool> is_own_;  // Empty for a single shard
  RunPlace place_;
};

}  // namespace ulpgate
