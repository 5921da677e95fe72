#pragma once

#include <map>
#include <optional>
#include <string>

#include "cli/gate/known_failures.hpp"
#include "cli/gate/plan.hpp"
#include "harness/report/reports.hpp"
#include "harness/report/results_file.hpp"

namespace ulpgate {

// The results that a killed run left in its JSON file. Each member throws InputError if they are
// not the start of this very run.
class Resumption {
 public:
  Resumption() = default;
  // Writes nothing. A file that does not exist has no results.
  Resumption(std::string path, const Plan& plan, std::optional<KnownFailures>& known);

  // The number of the case after them.
  size_t next() const { return next_; }
  // Their size, without a torn last line.
  int64_t bytes() const { return bytes_; }
  void check_version(const std::string& backend, const std::string& version) const;
  void replay(Reports& reports);

 private:
  std::string path_;
  size_t count_ = 0;
  size_t next_ = 0;
  int64_t bytes_ = 0;
  std::map<std::string, std::string> versions_;
  // Stays open, since closing it would release the lock of the report that continues it.
  std::optional<ResultsFile> replayed_;
};

}  // namespace ulpgate
