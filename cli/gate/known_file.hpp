#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/gate/case_name.hpp"
#include "cli/gate/severity.hpp"

namespace ulpgate {

constexpr int known_format_version = 2;
constexpr size_t max_known_bytes = size_t{64} << 20;
constexpr size_t max_known_patterns = 10'000;

// An outcome is one of these, or a failure's cause.
constexpr std::string_view passed_outcome = "passed";
constexpr std::string_view skipped_outcome = "skipped";

inline bool is_cause(std::string_view outcome) {
  return outcome != passed_outcome && outcome != skipped_outcome;
}

struct KnownEntry {
  Words outcomes;
  CaseName name;
  // Stands for every case that has its words. Only skips may be listed so.
  bool is_pattern = false;
  Severity bound;
  size_t line = 0;         // An index into KnownFile::lines
  size_t reason_line = 0;  // Likewise

  bool allows(std::string_view outcome) const;
  bool allows(std::string_view outcome, const Severity& severity) const;
  std::string text() const;
};

// A contract under which cases may be judged, as may any that is no looser.
struct KnownContract {
  std::string fields;  // As Result::contract has them
  CaseName scope;      // The --backend and the --contract of those cases, where they have one
  size_t line = 0;

  std::string text() const;
};

// An entry's line with a bound put in, and all else as it was written.
std::string with_bound(const std::string& line, const Severity& bound);

// The text of a known-failures file, and what it says.
struct KnownFile {
  std::string path;
  std::vector<std::string> lines;
  bool has_crlf = false;
  std::string backend;       // Empty if it names none
  size_t heading_lines = 0;  // Up to the last `format:`, `backend:` or `contract:`
  std::optional<size_t> format_line;
  std::vector<KnownContract> contracts;
  std::vector<size_t> reason_lines;
  std::vector<KnownEntry> entries;

  // These throw InputError, with file and line. They accept a reason that is still blank.
  static KnownFile parse(std::string path, std::string_view text);
  static KnownFile read(const std::string& path);

  std::string reason_at(size_t line) const;
  std::string reason_of(const KnownEntry& entry) const { return reason_at(entry.reason_line); }
  // "FILE:LINE"
  std::string place(size_t line) const { return path + ":" + std::to_string(line + 1); }
};

}  // namespace ulpgate
