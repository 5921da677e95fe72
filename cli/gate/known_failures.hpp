#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "cli/gate/known_file.hpp"
#include "harness/result.hpp"

namespace ulpgate {

// "passed", "skipped", or a failure's cause.
std::string outcome_of(const Result& result);

// Undoes KnownFailures::apply.
void forget_known_failures(Result& result);

// A known-failures file, held against one run.
class KnownFailures {
 public:
  // `backends` are the run's. Throws InputError if the file is for none of them.
  KnownFailures(KnownFile file, std::span<const std::string> backends);
  // The same, and each entry must have its reason.
  static KnownFailures open(const std::string& path, std::span<const std::string> backends);

  const KnownFile& file() const { return file_; }
  // The one whose entries need no --backend.
  const std::string& backend() const { return backend_; }
  CaseName name_of(const Result& result) const;

  // Indices of the entries that name the case, or if there are none, of the patterns that fit it.
  std::vector<size_t> entries_for(const CaseName& name);
  // The file's contracts for the cases with this one's backend and --contract; or if it has none,
  // for that backend.
  std::vector<const KnownContract*> contracts_for(const CaseName& name) const;
  // The fields in which `contract` is looser than the file allows for the case, or nothing.
  std::string loosened(const CaseName& name, const std::string& contract) const;
  // Sets the status, the known reason and the surprise, whatever an earlier file made of them.
  void apply(Result& result);
  // The entries that have fitted no case so far.
  std::vector<size_t> stale() const;
  // A sentence on those, or nothing.
  std::string stale_note() const;
  // A sentence, if the file was silent on a failure's figures or a contract so far.
  std::string upgrade_note() const;

 private:
  void apply_entries(const CaseName& name, Result& result);

  KnownFile file_;
  std::string backend_;
  std::unordered_map<std::string, std::vector<size_t>> by_case_;
  // By the last word that a case must have.
  std::unordered_map<std::string, std::vector<size_t>> patterns_;
  std::vector<bool> is_used_;
  bool lacks_bounds_ = false;
};

// Whether the case has each word of the pattern, and lacks each option that it leaves empty.
bool fits(const CaseName& name, const CaseName& pattern);

}  // namespace ulpgate
