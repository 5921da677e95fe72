#include <fmt/core.h>

#include <map>

#include "harness/report/markdown_text.hpp"
#include "harness/report/report_file.hpp"
#include "harness/report/result_text.hpp"

namespace ulpgate {
namespace {

// With the tables, these stay below the 65,536 characters of a comment on GitHub.
constexpr size_t max_example_bytes = 30'000;
constexpr size_t examples_per_cause = 3;
constexpr size_t max_backends = 8;

std::string counts_table(std::string_view heading, const TextCounts& counts) {
  std::string rows;
  for (const auto& [text, cases] : counts.ranked("(others)")) {
    rows += fmt::format("| {} | {} |\n", cases, markdown::text(text));
  }
  return fmt::format("| Cases | {} |\n|--:|---|\n{}", heading, rows);
}

std::string folded(std::string_view title, std::string_view body) {
  return fmt::format("\n<details><summary>{}</summary>\n\n{}\n</details>\n", title, body);
}

class Markdown final : public ReportFile {
 public:
  using ReportFile::ReportFile;

  void add(size_t number, const Result& result) override {
    if (!result.version.empty() && versions_.size() < max_backends) {
      versions_.try_emplace(result.backend,
                            result.version + (result.simulated ? ", simulated" : ""));
    }
    if (!is_red(result) || examples_.size() >= max_example_bytes) return;
    if (++seen_[std::string(red_code(result))] > examples_per_cause) return;
    ++shown_;
    examples_ += "\n" + markdown::block(result_text(number, result, false));
  }

 private:
  void conclude(const Summary& summary) override {
    const bool is_green = summary.exit_status() == ExitStatus::all_well;
    write(markdown::title(is_green, "ulpgate: " + summary.verdict()));
    for (const auto& [backend, version] : versions_) {
      write(fmt::format("- Backend {}: {}\n", markdown::text(backend), markdown::text(version)));
    }
    for (const std::string& note : summary.notes()) write("- " + markdown::text(note) + "\n");
    write(
        fmt::format("\n| Passed | Failed | Mistrusted | Known | Skipped | Unexpected |\n"
                    "|--:|--:|--:|--:|--:|--:|\n| {} | {} | {} | {} | {} | {} |\n",
                    summary.count(Status::passed), summary.count(Status::failed),
                    summary.count(Status::mistrusted), summary.count(Status::known),
                    summary.count(Status::skipped), summary.surprises()));
    if (summary.red() > 0) {
      write("\n### Why it is red\n\n" + counts_table("Cause", summary.red_codes()));
      if (shown_ < summary.red()) {
        write(fmt::format("\n{} of the {}, the first of each cause:\n", shown_, summary.red()));
      }
      write(examples_);
    }
    if (summary.count(Status::known) > 0) {
      write(folded("Known failures", counts_table("Reason", summary.known_reasons())));
    }
    if (summary.count(Status::skipped) > 0) {
      write(folded("Skipped", counts_table("Reason", summary.skips())));
    }
  }

  std::map<std::string, std::string> versions_;
  std::map<std::string, size_t> seen_;  // By cause
  std::string examples_;
  size_t shown_ = 0;
};

}  // namespace

std::unique_ptr<ReportFile> open_markdown(const std::string& path) {
  return std::make_unique<Markdown>(path);
}

}  // namespace ulpgate
