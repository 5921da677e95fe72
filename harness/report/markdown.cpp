#include <fmt/core.h>

#include <map>

#include "harness/report/markdown_text.hpp"
#include "harness/report/plain_text.hpp"
#include "harness/report/report_file.hpp"

namespace ulpgate {
namespace {

// With the tables, these stay below the 65,536 characters of a comment on GitHub.
constexpr size_t max_fault_rows_bytes = 14'000;
constexpr size_t max_example_bytes = 10'000;
constexpr size_t max_notes_bytes = 5'000;
constexpr size_t max_line_bytes = 600;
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

std::string faults_section(const Faults& faults) {
  std::string rows;
  std::string examples;
  size_t left_out = 0;
  for (const Fault* fault : faults.ranked()) {
    if (rows.size() >= max_fault_rows_bytes) {
      ++left_out;
      continue;
    }
    rows += fmt::format("| {} | {} | {} |\n", fault->cases, markdown::text(fault->name),
                        markdown::text(fault->repro, max_line_bytes));
    if (examples.size() < max_example_bytes) examples += "\n" + markdown::block(fault->text);
  }
  if (left_out > 0) rows += fmt::format("| | and {} | |\n", counted(left_out, "more fault"));
  return "\n### Why it is red\n\n| Cases | Fault | Simplest case |\n|--:|---|---|\n" + rows +
         folded("The first of these in full", examples);
}

class Markdown final : public ReportFile {
 public:
  using ReportFile::ReportFile;

  void add(size_t /*number*/, const Result& result) override {
    if (!result.version.empty() && versions_.size() < max_backends) {
      versions_.try_emplace(result.backend,
                            result.version + (result.simulated ? ", simulated" : ""));
    }
  }

 private:
  void conclude(const Summary& summary) override {
    const bool is_green = summary.exit_status() == ExitStatus::all_well;
    write(markdown::title(is_green, "ulpgate: " + summary.verdict()));
    for (const auto& [backend, version] : versions_) {
      write(fmt::format("- Backend {}: {}\n", markdown::text(backend), markdown::text(version)));
    }
    std::string notes;
    for (const std::string& note : summary.notes()) {
      if (notes.size() < max_notes_bytes)
        notes += "- " + markdown::text(note, max_line_bytes) + "\n";
    }
    write(notes);
    write(
        fmt::format("\n| Passed | Failed | Mistrusted | Known | Skipped | Unexpected |\n"
                    "|--:|--:|--:|--:|--:|--:|\n| {} | {} | {} | {} | {} | {} |\n",
                    summary.count(Status::passed), summary.count(Status::failed),
                    summary.count(Status::mistrusted), summary.count(Status::known),
                    summary.count(Status::skipped), summary.surprises()));
    if (summary.red() > 0) write(faults_section(summary.faults()));
    if (summary.count(Status::known) > 0) {
      write(folded("Known failures", counts_table("Reason", summary.known_reasons())));
    }
    if (summary.count(Status::skipped) > 0) {
      write(folded("Skipped", counts_table("Reason", summary.skips())));
    }
  }

  std::map<std::string, std::string> versions_;
};

}  // namespace

std::unique_ptr<ReportFile> open_markdown(const std::string& path) {
  return std::make_unique<Markdown>(path);
}

}  // namespace ulpgate
