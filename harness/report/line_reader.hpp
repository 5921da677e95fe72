#pragma once

#include <cstdint>
#include <fstream>
#include <string>

namespace ulpgate {

// A line that starts as ulpgate's own do has no limit, since a large graph gives a long one.
constexpr size_t max_foreign_line_bytes = size_t{16} << 20;

// A results file, a line at a time. Each member throws InputError, naming the file.
class LineReader {
 public:
  explicit LineReader(std::string path);

  // Returns false at the end. The line lacks its LF.
  bool next();
  const std::string& line() const { return line_; }
  // Whether the latest line had an LF.
  bool is_whole() const { return !file_.eof(); }
  // "FILE:LINE", of the latest line.
  std::string place() const { return path_ + ":" + std::to_string(number_); }
  const std::string& path() const { return path_; }
  // The size of the whole lines so far.
  int64_t whole_bytes() const { return whole_bytes_; }

 private:
  std::string path_;
  std::ifstream file_;
  std::string line_;
  int64_t number_ = 0;
  int64_t whole_bytes_ = 0;
};

}  // namespace ulpgate
