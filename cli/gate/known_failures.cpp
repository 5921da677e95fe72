#include "cli/gate/known_failures.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "core/error.hpp"
#include "core/text.hpp"
#include "harness/contract_change.hpp"
#include "harness/report/status.hpp"
#include "harness/run_causes.hpp"

namespace ulpgate {
namespace {

// Without its settings, and without a plugin's folder, which differs between machines.
std::string family_of(const std::string& backend) {
  return split(backend.substr(0, backend.find(':')), '/').back();
}

std::string choose_backend(const KnownFile& file, std::span<const std::string> backends) {
  if (backends.empty() || std::ranges::contains(backends, file.backend)) return file.backend;
  if (file.backend.empty()) return backends.front();
  const auto has_own_entries = [&](const std::string& backend) {
    return std::ranges::any_of(
        file.entries, [&](const KnownEntry& entry) { return entry.name.backend == backend; });
  };
  Words kin;
  for (const std::string& backend : backends) {
    if (family_of(backend) == family_of(file.backend) && !has_own_entries(backend)) {
      kin.push_back(backend);
    }
  }
  if (kin.size() == 1) return kin.front();
  if (kin.empty() && std::ranges::any_of(backends, has_own_entries)) return file.backend;
  throw InputError("{} is for the backend {}, and the run has {}", file.path, file.backend,
                   join(backends, ", "));
}

// "--dt=", which in a pattern fits the cases without that option.
bool is_absence(const std::string& word) { return word.ends_with('=') && word == option_of(word); }

std::string outcome_in_words(const std::string& outcome) {
  if (is_cause(outcome)) return "failed with " + outcome;
  return outcome == passed_outcome ? "passed" : "was skipped";
}

}  // namespace

std::string outcome_of(const Result& result) {
  if (is_failure(result.status)) return result.cause;
  return std::string(result.status == Status::passed ? passed_outcome : skipped_outcome);
}

void forget_known_failures(Result& result) {
  result.known_reason.clear();
  result.surprise.clear();
  result.surprise_code.clear();
  if (result.status != Status::known) return;
  const bool proves_nothing =
      result.cause == unconstrained_cause || result.cause == untestable_cause;
  result.status = proves_nothing ? Status::mistrusted : Status::failed;
}

bool fits(const CaseName& name, const CaseName& pattern) {
  return name.backend == pattern.backend &&
         std::ranges::all_of(pattern.words, [&](const std::string& word) {
           if (is_absence(word)) {
             return !std::ranges::contains(name.words, word, option_of);
           }
           return std::ranges::contains(name.words, word);
         });
}

KnownFailures::KnownFailures(KnownFile file, std::span<const std::string> backends)
    : file_(std::move(file)),
      backend_(choose_backend(file_, backends)),
      is_used_(file_.entries.size()) {
  const auto drop_own_backend = [&](CaseName& name) {
    if (name.backend == backend_ || name.backend == file_.backend) name.backend.clear();
  };
  for (KnownContract& contract : file_.contracts) drop_own_backend(contract.scope);
  for (size_t index = 0; index < file_.entries.size(); ++index) {
    KnownEntry& entry = file_.entries[index];
    drop_own_backend(entry.name);
    const Words& words = entry.name.words;
    const auto last = std::find_if_not(words.rbegin(), words.rend(), is_absence);
    (entry.is_pattern ? patterns_[last == words.rend() ? "" : *last] : by_case_[entry.name.key()])
        .push_back(index);
  }
}

KnownFailures KnownFailures::open(const std::string& path, std::span<const std::string> backends) {
  KnownFile file = KnownFile::read(path);
  for (const size_t line : file.reason_lines) {
    if (!file.reason_at(line).empty()) continue;
    throw InputError("{}: the reason is blank; say why the cases below it are accepted",
                     file.place(line));
  }
  return {std::move(file), backends};
}

CaseName KnownFailures::name_of(const Result& result) const {
  CaseName name = CaseName::of_repro(result.repro);
  name.backend = result.backend == backend_ ? "" : result.backend;
  return name;
}

std::vector<size_t> KnownFailures::entries_for(const CaseName& name) {
  std::vector<size_t> found;
  if (const auto named = by_case_.find(name.key()); named != by_case_.end()) {
    found = named->second;
  } else {
    const auto add_filed_under = [&](const std::string& word) {
      const auto filed = patterns_.find(word);
      if (filed == patterns_.end()) return;
      std::ranges::copy_if(filed->second, std::back_inserter(found),
                           [&](size_t index) { return fits(name, file_.entries[index].name); });
    };
    add_filed_under("");
    std::ranges::for_each(name.words, add_filed_under);
    std::ranges::sort(found);
  }
  for (const size_t index : found) is_used_[index] = true;
  return found;
}

std::vector<const KnownContract*> KnownFailures::contracts_for(const CaseName& name) const {
  std::vector<const KnownContract*> found;
  for (const std::string& option : {name.contract_word(), std::string()}) {
    for (const KnownContract& contract : file_.contracts) {
      if (contract.scope.backend == name.backend && contract.scope.contract_word() == option)
        found.push_back(&contract);
    }
    if (!found.empty()) break;
  }
  return found;
}

std::string KnownFailures::loosened(const CaseName& name, const std::string& contract) const {
  if (file_.contracts.empty()) return "";
  const std::vector<const KnownContract*> stated = contracts_for(name);
  const auto allows = [&](const KnownContract* one) {
    return loosened_fields(one->fields, contract).empty();
  };
  if (std::ranges::any_of(stated, allows)) return "";
  return loosened_fields(stated.empty() ? "" : stated.front()->fields, contract);
}

void KnownFailures::apply(Result& result) {
  forget_known_failures(result);
  const CaseName name = name_of(result);
  apply_entries(name, result);
  if (!result.contract) return;
  lacks_bounds_ = lacks_bounds_ || file_.contracts.empty();
  const std::string fields = loosened(name, *result.contract);
  if (fields.empty()) return;
  // A looser contract is also why a listed failure would now pass.
  if (is_red(result) && result.status != Status::passed) return;
  forget_known_failures(result);
  result.surprise = fmt::format("the contract is looser than {} says: {}", file_.path, fields);
  result.surprise_code = looser_contract_code;
}

void KnownFailures::apply_entries(const CaseName& name, Result& result) {
  const std::vector<size_t> listed = entries_for(name);
  if (listed.empty()) {
    if (result.status == Status::skipped) result.surprise = file_.path + " does not list this skip";
    return;
  }
  const std::string outcome = outcome_of(result);
  const Severity severity = Severity::of(result);
  const auto fit = [&](size_t index) {
    const KnownEntry& one = file_.entries[index];
    return std::pair(one.allows(outcome, severity), one.allows(outcome));
  };
  const KnownEntry& entry = file_.entries[*std::ranges::max_element(listed, {}, fit)];
  if (!entry.allows(outcome)) {
    result.surprise = fmt::format("{} lists it as {}, but it {}", file_.place(entry.line),
                                  join(entry.outcomes, " or "), outcome_in_words(outcome));
  } else if (const std::string excess = entry.bound.excess(severity); !excess.empty()) {
    result.surprise = fmt::format("{} lists its {}, but it got worse: {}", file_.place(entry.line),
                                  outcome, excess);
    result.surprise_code = got_worse_code;
  } else if (is_failure(result.status)) {
    result.status = Status::known;
    lacks_bounds_ = lacks_bounds_ || (entry.bound.is_empty() && !severity.is_empty());
  } else if (result.status == Status::passed) {
    return;
  }
  result.known_reason = file_.reason_of(entry);
}

std::string KnownFailures::upgrade_note() const {
  if (!lacks_bounds_) return "";
  return file_.path +
         " would not notice a worse failure or a looser contract; ulpgate accept adds what it "
         "lacks.";
}

std::vector<size_t> KnownFailures::stale() const {
  std::vector<size_t> indices;
  for (size_t index = 0; index < is_used_.size(); ++index) {
    if (!is_used_[index]) indices.push_back(index);
  }
  return indices;
}

std::string KnownFailures::stale_note() const {
  const std::vector<size_t> unused = stale();
  if (unused.empty()) return "";
  return fmt::format("Entries that fit no case of this run: {}, the first at {}.", unused.size(),
                     file_.place(file_.entries[unused.front()].line));
}

}  // namespace ulpgate
