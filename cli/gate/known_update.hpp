#pragma once

#include <functional>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "cli/gate/contract_update.hpp"
#include "cli/gate/known_failures.hpp"

namespace ulpgate {

// Brings a known-failures file in line with results. What they do not contradict stays as it is.
class KnownUpdate {
 public:
  struct Options {
    std::string reason;  // For new failures; if it is empty, theirs are left blank
    std::function<bool(const std::string&)> matches;  // "OUTCOME REPRO"; empty for every case
    bool prunes = false;                              // Removes the entries that fit no case
    bool has_whole_runs = true;
  };

  struct Revision {
    std::string text;
    size_t added = 0;
    size_t removed = 0;
    size_t stale = 0;    // Kept, though they fit no case
    size_t bounded = 0;  // Entries that were given their figures
    ContractUpdate::Changes contracts;

    bool has_changes() const { return added + removed + bounded + contracts.added.size() > 0; }
  };

  KnownUpdate(KnownFailures known, Options options);

  // A case may come several times, as from several machines. Its entry then allows each outcome.
  void observe(const Result& result);
  Revision revise() const;

 private:
  struct Observed {
    CaseName name;
    Words outcomes;
    std::string skip_reason;
    bool is_chosen = false;
    std::vector<size_t> entries;
    std::map<std::string, Severity> severities;  // The worst of each outcome

    bool is_allowed(const std::string& outcome, const KnownEntry& entry) const;
    Severity bound_for(const Words& listed) const;
  };

  // New entries with one reason. Those with a blank one are grouped by `topic`.
  struct Group {
    bool has_failures;
    std::string reason;
    std::string topic;
    auto operator<=>(const Group&) const = default;
  };
  using Additions = std::map<Group, std::vector<KnownEntry>>;

  std::vector<bool> entries_to_remove() const;
  Additions entries_to_add(const std::vector<bool>& is_removed) const;
  // By line, for the entries that stay and have none.
  std::map<size_t, Severity> missing_bounds(const std::vector<bool>& is_removed) const;
  // `lines` are the file's, and may have been changed in place.
  std::string rewritten(const std::vector<std::string>& lines, const std::vector<bool>& is_removed,
                        const Additions& additions, const ContractUpdate::Changes& contracts) const;

  KnownFailures known_;
  Options options_;
  ContractUpdate contracts_;
  std::vector<Observed> cases_;
  std::unordered_map<std::string, size_t> places_;
};

}  // namespace ulpgate
