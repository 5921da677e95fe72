#pragma once

#include <optional>
#include <string>

#include "harness/report/line_reader.hpp"
#include "harness/result.hpp"

namespace ulpgate {

// What --json wrote, a result at a time. Each member throws InputError, with file and line.
class ResultsFile {
 public:
  explicit ResultsFile(std::string path) : lines_(std::move(path)) {}

  // Nothing at the end. A last line that a killed run left torn is no result.
  std::optional<Result> next();
  // At least how many results the file lacks, once it has been read to its end.
  size_t missing() const;
  const LineReader& lines() const { return lines_; }

 private:
  LineReader lines_;
  RunPlace latest_;
  int64_t owed_ = 0;     // By the latest shard
  int64_t missing_ = 0;  // Of the shards before it
  bool is_torn_ = false;
};

}  // namespace ulpgate
