#include "harness/report/reports.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <system_error>
#include <utility>

#include "core/error.hpp"
#include "harness/report/file_kind.hpp"
#include "harness/report/result_json.hpp"
#include "harness/report/result_text.hpp"
#include "harness/supervise/interrupt.hpp"
#include "harness/usage_error.hpp"

namespace ulpgate {
namespace {

constexpr std::string_view erase_line = "\r\x1b[K";
// The failures of a run up to this size are still on the screen at its end.
constexpr size_t short_run = 10;
constexpr size_t max_cases_shown = 48;
constexpr size_t max_brief_reasons = 6;

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

class JsonLines final : public ReportFile {
 public:
  using ReportFile::ReportFile;
  void add(size_t /*number*/, const Result& result) override { write(to_json(result) + "\n"); }
};

}  // namespace

std::vector<std::string> ReportOptions::paths() const {
  std::vector<std::string> all{json_path, junit_path, markdown_path, html_path};
  std::erase(all, "");
  return all;
}

void ReportOptions::check_paths(std::vector<std::string> inputs) const {
  namespace fs = std::filesystem;
  const auto resolved = [](const std::string& path) {
    std::error_code error;
    const fs::path found = fs::weakly_canonical(fs::absolute(path, error), error);
    return error ? fs::path(path) : found;
  };
  for (const std::string& path : paths()) {
    if (is_stream(path)) continue;
    if (std::ranges::contains(inputs, resolved(path), resolved)) {
      throw InputError("a report would overwrite '{}', which this command also uses", path);
    }
    inputs.push_back(path);
  }
  json_kind.check_replaceable(json_path);
  junit_kind.check_replaceable(junit_path);
  markdown_kind.check_replaceable(markdown_path);
  html_kind.check_replaceable(html_path);
}

Reports::Reports(ReportOptions options)
    : options_(std::move(options)),
      on_terminal_(console_.is_terminal() && environment("TERM") != "dumb"),
      in_colour_(on_terminal_ && environment("NO_COLOR").empty()) {
  options_.check_paths({});
  if (!options_.json_path.empty()) {
    json_ = std::make_unique<JsonLines>(options_.json_path, options_.kept_json_bytes);
  }
  if (!options_.junit_path.empty()) views_.push_back(open_junit(options_.junit_path));
  if (!options_.markdown_path.empty()) views_.push_back(open_markdown(options_.markdown_path));
  if (!options_.html_path.empty()) views_.push_back(open_html(options_.html_path));
}

void Reports::add(const Result& result) {
  if (json_) json_->add(summary_.number_of(result), result);
  tally(result, options_.shows_all || !options_.shows_only_red || is_red(result));
}

void Reports::add_resumed(const Result& result) { tally(result, is_red(result)); }

bool Reports::is_brief() const {
  return options_.shows_results && !options_.shows_all && options_.expected > max_cases_shown;
}

void Reports::tally(const Result& result, bool is_shown) {
  const size_t number = summary_.number_of(result);
  if (options_.shows_results && is_shown && !is_brief()) show(number, result);
  for (const auto& view : views_) view->add(number, result);
  summary_.add(result);
  if (options_.compares_backends || is_brief()) comparison_.add(result);
  sweeps_.add(result.sweep, result.status);
}

void Reports::add_after(const Result& result, const std::function<void()>& work) {
  try {
    work();
  } catch (...) {
    add(result);
    throw;
  }
  add(result);
}

void Reports::show(size_t number, const Result& result) {
  print(result_text(number, result, in_colour_));
}

void Reports::add_listed(size_t number, const std::string& repro) {
  print(fmt::format("{}:LISTED __REPRO: {}\n", number, repro));
  summary_.add_listed();
}

void Reports::flush() {
  if (json_) json_->flush();
  console_.flush();
}

void Reports::tick() {
  const auto elapsed = std::chrono::steady_clock::now() - started_;
  const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(elapsed).count();
  if (on_terminal_ && seconds > 0) {
    const std::string of = options_.expected == 0 ? "" : fmt::format(" of {}", options_.expected);
    print(fmt::format("{}{} done, {} red, {} s", summary_.total(), of, summary_.red(), seconds));
    shows_progress_ = true;
  }
  flush();
}

ExitStatus Reports::finish() {
  finish_files();
  if (is_brief() || (options_.shows_results && summary_.total() > short_run))
    print(summary_.faults().text());
  if (options_.compares_backends) {
    print(comparison_.text());
  } else if (is_brief()) {
    print(comparison_.drivers_text());
  }
  print(summary_.reasons_text(is_brief() ? max_brief_reasons : max_reasons_shown));
  print(sweeps_.text(is_brief()) + summary_.counts_text());
  console_.flush();
  return summary_.exit_status();
}

ExitStatus Reports::finish_after(const std::function<void()>& produce) {
  try {
    produce();
  } catch (const Interrupt&) {
    finish();
    throw;
  } catch (const std::exception& error) {
    abandon(error.what());
    throw;
  }
  return finish();
}

void Reports::report_bad_input(ReportOptions options, bool keeps_json,
                               const std::function<void()>& prepare) {
  try {
    prepare();
  } catch (const UsageError&) {
    throw;
  } catch (const InputError& error) {
    if (keeps_json) options.json_path.clear();
    try {
      Reports(options).abandon(error.what());
    } catch (const std::system_error&) {
      throw error;
    }
    throw;
  }
}

void Reports::abandon(const std::string& error) {
  summary_.add_error(error);
  try {
    finish_files();
    if (is_brief()) print(summary_.faults().text());
    console_.flush();
  } catch (const std::system_error&) {
    // The first error is the one to tell.
  }
}

void Reports::finish_files() {
  summary_.add_missing(options_.expected - std::min(options_.expected, summary_.total()));
  if (json_) views_.push_back(std::move(json_));
  // One that cannot be written must not cost the others.
  std::exception_ptr failure;
  for (const auto& view : std::exchange(views_, {})) {
    try {
      view->finish(summary_);
    } catch (const std::system_error&) {
      failure = std::current_exception();
    }
  }
  console_.flush();
  if (failure) std::rethrow_exception(failure);
}

void Reports::print(std::string_view lines) {
  if (std::exchange(shows_progress_, false)) console_.write(erase_line);
  console_.write(lines);
}

}  // namespace ulpgate
