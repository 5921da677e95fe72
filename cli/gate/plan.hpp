#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "cli/gate/shard.hpp"
#include "cli/gate/sources.hpp"
#include "drivers/grammar/cases.hpp"

namespace ulpgate {

constexpr size_t max_cases = 10'000'000;

// Whether the command line itself says --mode=L, and not only a batch file.
bool asks_to_list(std::span<const std::string> arguments);

// The cases of a command line, and which of them this process runs. The arguments are read anew for
// each step, so no list of cases is ever held.
class Plan {
 public:
  // Checks every case. Throws InputError.
  Plan(std::span<const std::string> arguments, const Shard& shard, size_t start);

  bool only_lists() const { return only_lists_; }
  bool compares_backends() const { return compares_backends_; }
  const std::vector<std::string>& backends() const { return backends_; }
  // Reads the sources, so that each place holds the digest of their contents.
  void digest_sources() { place_.sources = sources_.digest(); }
  // The sources and the batch files.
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
  uint32_t index_of_backend(const std::string& backend);

  std::span<const std::string> arguments_;
  BatchTexts texts_;
  size_t start_;
  bool only_lists_ = false;
  bool compares_backends_ = false;
  std::vector<std::string> backends_;
  std::vector<size_t> last_runs_;  // By backend, the number of the last own case that runs
  Sources sources_;
  std::vector<bool> is_own_;  // Empty for a single shard
  RunPlace place_;
};

}  // namespace ulpgate
