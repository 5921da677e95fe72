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
  // Whether it has such a line, once it has been read to its end.
  bool is_torn() const { return is_torn_; }
  const LineReader& lines() const { return lines_; }

 private:
  LineReader lines_;
  bool is_torn_ = false;
};

}  // namespace ulpgate
