#pragma once

#include <chrono>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "harness/report/reports.hpp"

namespace ulpgate {

constexpr int64_t max_shards = 100'000;

// One of the parts that a run is cut into.
struct Shard {
  int64_t index = 1;  // From 1
  int64_t count = 1;
  bool is_automatic = false;
  // The shards of this MPI job. Its launcher ends them all as soon as one exits with a failure.
  int64_t first_rank_shard = 1;
  int64_t ranks = 1;

  // "I/N", or "auto" to ask the environment. Throws InputError.
  static Shard parse(const std::string& text);

  // The shards of one command line write files of their own, such as results.2-of-4.jsonl.
  ReportOptions with_own_files(ReportOptions options) const;
  // Whether each case is this shard's. The costliest goes first, to the shard with the least work.
  std::vector<bool> deal(std::span<const float> costs) const;
  // Returns once the other ranks have closed their reports, as far as this one can see them.
  // `options` are those of the command line. Throws Interrupt.
  void wait_for_other_ranks(const ReportOptions& options,
                            std::chrono::steady_clock::time_point opened) const;
};

}  // namespace ulpgate
