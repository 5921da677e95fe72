#include "cli/gate/known_file.hpp"

#include <algorithm>
#include <cctype>
#include <optional>
#include <utility>

#include "core/error.hpp"
#include "core/naming.hpp"
#include "core/text.hpp"
#include "harness/files/text_file.hpp"
#include "harness/report/plain_text.hpp"
#include "harness/run_causes.hpp"

namespace ulpgate {
namespace {

constexpr std::string_view any_other_words = "...";

bool is_code(std::string_view word) {
  return !word.empty() && word[0] != '-' && std::ranges::all_of(word, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_';
  });
}

// The two halves of "key: value", or nothing for any other line.
std::optional<std::pair<std::string, std::string_view>> split_key(std::string_view line) {
  const size_t colon = line.find(':');
  const std::string_view key = trimmed(line.substr(0, colon));
  if (colon == std::string_view::npos || !is_code(key)) return std::nullopt;
  return std::pair(lowercase(key), trimmed(line.substr(colon + 1)));
}

KnownEntry parse_entry(std::string_view line) {
  const size_t driver = std::min(line.find("--"), line.size());
  KnownEntry entry;
  for (const std::string& outcome : split(line.substr(0, driver), '|')) {
    entry.outcomes.push_back(lowercase(trimmed(outcome)));
  }
  if (driver == line.size() || !std::ranges::all_of(entry.outcomes, is_code)) {
    throw InputError(
        "expected 'reason: WHY', or a cause or 'skipped' and then a repro; got '{:.80}'",
        one_line(line));
  }
  if (entry.allows(bad_input_cause)) {
    throw InputError("{} is no fault of the backend, and cannot be listed", bad_input_cause);
  }
  Words words = split_words(line.substr(driver));
  entry.is_pattern = words.back() == any_other_words;
  if (entry.is_pattern) words.pop_back();
  if (entry.is_pattern && std::ranges::any_of(entry.outcomes, is_cause)) {
    throw InputError(
        "'{}' could hide a new failure, so it is only for skips; list each failing case",
        any_other_words);
  }
  entry.name = CaseName::of_words(std::move(words));
  return entry;
}

void read_setting(KnownFile& file, const std::string& key, std::string_view value) {
  if (key == "format") {
    if (value != std::to_string(known_format_version)) {
      throw InputError("this ulpgate reads format {}, got '{:.20}'", known_format_version, value);
    }
  } else if (key == "backend") {
    if (!file.backend.empty()) throw InputError("a file is for one backend");
    file.backend = value;
  } else {
    throw InputError("expected 'format:', 'backend:' or 'reason:', got '{:.40}:'", key);
  }
  if (!file.reason_lines.empty()) throw InputError("'{}:' belongs before the first reason", key);
  file.heading_lines = file.lines.size();
}

void read_last_line(KnownFile& file) {
  const size_t index = file.lines.size() - 1;
  const std::string_view line = trimmed(file.lines.back());
  if (valid_utf8(line) != line) throw InputError("expected UTF-8; save the file in that encoding");
  for (const std::string& part : split(line, '\t')) check_printable(part);
  if (line.empty() || line.starts_with('#')) return;
  if (const auto setting = split_key(line)) {
    if (setting->first == "reason") return file.reason_lines.push_back(index);
    return read_setting(file, setting->first, setting->second);
  }
  KnownEntry entry = parse_entry(line);
  if (file.reason_lines.empty()) throw InputError("an entry needs a line 'reason: WHY' above it");
  entry.line = index;
  entry.reason_line = file.reason_lines.back();
  file.entries.push_back(std::move(entry));
}

}  // namespace

bool KnownEntry::allows(std::string_view outcome) const {
  return std::ranges::contains(outcomes, outcome);
}

std::string KnownEntry::text() const {
  return fmt::format("  {}  {}{}{}", join(outcomes, "|"), name.text(), is_pattern ? " " : "",
                     is_pattern ? any_other_words : "");
}

KnownFile KnownFile::parse(std::string path, std::string_view text) {
  KnownFile file{std::move(path)};
  file.has_crlf = text.contains("\r\n");
  while (!text.empty()) {
    const std::string& line = file.lines.emplace_back(text.substr(0, text.find_first_of("\r\n")));
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(text.size(), 1));
    naming(file.place(file.lines.size() - 1), [&] { read_last_line(file); });
  }
  if (std::cmp_greater(std::ranges::count_if(file.entries, &KnownEntry::is_pattern),
                       max_known_patterns)) {
    throw InputError("{}: at most {} entries may end in '{}'", file.path, max_known_patterns,
                     any_other_words);
  }
  return file;
}

KnownFile KnownFile::read(const std::string& path) {
  const std::optional<std::string> text = read_text_file(path, max_known_bytes);
  if (!text) {
    throw InputError("{}: a known-failures file has at most {} MiB", path, max_known_bytes >> 20);
  }
  return parse(path, *text);
}

std::string KnownFile::reason_at(size_t line) const {
  return std::string(split_key(lines[line])->second);
}

}  // namespace ulpgate
