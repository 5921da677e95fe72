#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "harness/report/comparison.hpp"
#include "harness/report/output.hpp"
#include "harness/report/report_file.hpp"
#include "harness/report/summary.hpp"
#include "harness/report/sweep_summary.hpp"

namespace ulpgate {

struct ReportOptions {
  // Each is empty for none.
  std::string json_path;
  std::string junit_path;
  std::string markdown_path;
  std::string html_path;
  int64_t kept_json_bytes = 0;  // Of a run that is resumed
  bool compares_backends = false;
  size_t expected = 0;          // How many results will come; 0 if that is not known
  bool shows_results = true;    // On the console
  bool shows_only_red = false;  // Of those
  bool shows_all = false;       // Whatever the line above says, and however long the run is

  std::vector<std::string> paths() const;
  // Throws InputError if a report would overwrite another, one of `inputs`, or a file of another
  // kind.
  void check_paths(std::vector<std::string> inputs) const;
};

// Every view of a run's results. Each member throws std::system_error if a write fails.
class Reports {
 public:
  // Also throws as check_paths() does, before it has opened any file.
  explicit Reports(ReportOptions options);

  void add(const Result& result);
  // The same for a result that the JSON file already holds.
  void add_resumed(const Result& result);
  // Adds the result once `work` has added to it, and also if `work` throws.
  void add_after(const Result& result, const std::function<void()>& work);
  // These two only write to the console.
  void show(size_t number, const Result& result);
  void print(std::string_view lines);
  void add_listed(size_t number, const std::string& repro);
  void add_note(std::string note) { summary_.add_note(std::move(note)); }
  void add_error(std::string message) { summary_.add_error(std::move(message)); }
  void allow_no_results() { summary_.allow_no_results(); }
  void flush();
  // Flushes, and on a terminal shows the progress.
  void tick();
  // Ends every report. With fewer results than were expected, each says that the run is unfinished.
  ExitStatus finish();
  // The same after an error, which the console leaves to its message.
  void abandon(const std::string& error);
  // Calls `produce`, then finish(). The reports are also ended if it throws.
  ExitStatus finish_after(const std::function<void()>& produce);
  // Calls `prepare`. If it throws InputError, the reports say so, and no earlier run's stay behind.
  // A UsageError leaves them alone.
  static void report_bad_input(ReportOptions options, bool keeps_json,
                               const std::function<void()>& prepare);

 private:
  // A long run prints its faults and a table in place of its results.
  bool is_brief() const;
  void tally(const Result& result, bool is_shown);
  void finish_files();

  ReportOptions options_;
  Output console_;
  std::unique_ptr<ReportFile> json_;
  std::vector<std::unique_ptr<ReportFile>> views_;
  bool on_terminal_;
  bool in_colour_;
  bool shows_progress_ = false;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  Summary summary_;
  Comparison comparison_;
  SweepSummary sweeps_;
};

}  // namespace ulpgate
