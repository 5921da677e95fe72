#include "cli/gate/coverage.hpp"

#include <algorithm>
#include <functional>
#include <utility>

namespace ulpgate {
namespace {

void keep_each_once(std::vector<uint64_t>& identities, std::unordered_set<uint64_t>& repeated) {
  std::ranges::sort(identities);
  for (size_t at = 1; at < identities.size(); ++at) {
    if (identities[at] == identities[at - 1]) repeated.insert(identities[at]);
  }
  identities.erase(std::ranges::unique(identities).begin(), identities.end());
}

}  // namespace

uint64_t case_identity(const Result& result) {
  const std::hash<std::string> hash;
  if (result.run.id.empty()) return hash(result.backend + "\n" + result.repro);
  return hash(result.run.id) + static_cast<uint64_t>(result.run.number);
}

void CoverageCounter::add(const Result& result) {
  const RunPlace& place = result.run.id.empty() ? RunPlace() : result.run;
  Run& run = runs_[place.id];
  run.cases = std::max(run.cases, place.cases);
  run.shards[{place.shards, place.shard, place.shard_cases}].push_back(case_identity(result));
}

Coverage CoverageCounter::finish(bool has_torn_line) && {
  Coverage coverage;
  for (auto& [id, run] : runs_) {
    std::vector<uint64_t> all;
    for (auto& [shard, identities] : run.shards) {
      keep_each_once(identities, coverage.repeated);
      coverage.missing += std::max<int64_t>(std::get<2>(shard) - std::ssize(identities), 0);
      all.append_range(std::exchange(identities, {}));
    }
    keep_each_once(all, coverage.repeated);
    coverage.cases += all.size();
    coverage.is_partial = coverage.is_partial || std::ssize(all) < run.cases;
  }
  if (has_torn_line) coverage.missing = std::max<size_t>(coverage.missing, 1);
  return coverage;
}

}  // namespace ulpgate
