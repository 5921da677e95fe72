#pragma once

#include <memory>
#include <string>

#include "harness/report/output.hpp"
#include "harness/report/summary.hpp"

namespace ulpgate {

// A view of a run in a file of its own. Its memory does not grow with the number of results, and
// each member throws std::system_error if a write fails.
class ReportFile {
 public:
  explicit ReportFile(const std::string& path, int64_t kept_bytes = 0) : file_(path, kept_bytes) {}
  virtual ~ReportFile() = default;

  virtual void add(size_t number, const Result& result) = 0;
  void flush() { file_.flush(); }
  void finish(const Summary& summary) {
    conclude(summary);
    file_.close();
  }

 protected:
  void write(std::string_view text) { file_.write(text); }

 private:
  virtual void conclude(const Summary& /*summary*/) {}

  Output file_;
};

std::unique_ptr<ReportFile> open_junit(const std::string& path);
std::unique_ptr<ReportFile> open_markdown(const std::string& path);
std::unique_ptr<ReportFile> open_html(const std::string& path);

}  // namespace ulpgate
