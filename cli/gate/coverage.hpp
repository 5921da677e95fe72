#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <unordered_set>
#include <vector>

#include "harness/result.hpp"

namespace ulpgate {

// The same for two results of one case: it goes by the place in the run, or else by the repro.
uint64_t case_identity(const Result& result);

// How much of their runs some saved results cover, with each case counted once.
struct Coverage {
  size_t cases = 0;
  size_t missing = 0;                     // From the shards that have any result
  bool is_partial = false;                // Some run has more cases, in those shards or in others
  std::unordered_set<uint64_t> repeated;  // The identities that come more than once
};

class CoverageCounter {
 public:
  void add(const Result& result);
  // `has_torn_line` says that at least one result was lost.
  Coverage finish(bool has_torn_line) &&;

 private:
  struct Run {
    int64_t cases = 0;
    // The identities, by the count of shards, the shard and the results that it owes.
    std::map<std::tuple<int64_t, int64_t, int64_t>, std::vector<uint64_t>> shards;
  };

  std::map<std::string, Run> runs_;
};

}  // namespace ulpgate
