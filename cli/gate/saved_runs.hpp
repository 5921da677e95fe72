#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "cli/gate/coverage.hpp"
#include "harness/report/results_file.hpp"

namespace ulpgate {

// Calls `visit` with each result of the file, and returns whether its last line is torn. Throws
// InputError with file and line, also for one that `visit` throws; or Interrupt.
bool for_each_result(const std::string& path, const std::function<void(Result&)>& visit);

// Throws InputError if the results file at `path` holds a shard for which `is_needed` holds.
void refuse_to_overwrite_shard(const std::string& path,
                               const std::function<bool(const RunPlace&)>& is_needed);

// What a first reading of results files finds. Each member throws InputError.
class SavedRuns {
 public:
  explicit SavedRuns(std::vector<std::string> paths);

  size_t results() const { return results_; }
  size_t cases() const { return coverage_.cases; }
  // How many the unfinished shards lack.
  size_t missing() const { return coverage_.missing; }
  size_t empty_files() const { return empty_.size(); }
  const std::vector<std::string>& backends() const { return backends_; }
  // Whether the files hold every case of each run that they hold a case of.
  bool is_whole() const { return missing() == 0 && !coverage_.is_partial; }
  // Whether they say where in their run they stand, which those of hunt and of ulpgate 0.1 do not.
  bool has_places() const { return !parts_.empty() && !parts_.front().run.id.empty(); }
  // Sentences on what the reader of a report should know.
  std::vector<std::string> notes() const;
  // Throws unless the files are the shards of one run, each once and finished.
  void check_shards() const;

  // File by file.
  void visit_in_turn(const std::function<void(Result&)>& visit) const;
  // The same for one result of each case: its first red one, if any is red after `judge`.
  void visit_each_case(const std::function<void(Result&)>& judge,
                       const std::function<void(Result&)>& visit) const;
  // As one run would have given them, after check_shards().
  void visit_merged(const std::function<void(Result&)>& visit) const;

 private:
  // A row of results of one shard in one file.
  struct Part {
    std::string path;
    RunPlace run;  // Of its latest result
    int64_t results = 0;
  };

  void check_empty_files(int64_t shards_without_cases) const;
  void check_unplaced() const;

  std::vector<std::string> paths_;
  std::vector<Part> parts_;
  std::vector<std::string> torn_;
  std::vector<std::string> empty_;
  std::vector<std::string> backends_;
  std::vector<std::pair<std::string, std::string>> versions_;  // With their backends
  size_t results_ = 0;
  Coverage coverage_;
};

}  // namespace ulpgate
