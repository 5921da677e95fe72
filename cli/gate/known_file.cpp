#include "cli/gate/known_file.hpp"

#include <algorithm>
#include <cctype>
#include <optional>
#include <utility>

#include "core/error.hpp"
#include "core/naming.hpp"
#include "core/text.hpp"
#include "harness/contract_change.hpp"
#include "harness/files/text_file.hpp"
#include "harness/report/plain_text.hpp"
#include "harness/run_causes.hpp"

namespace ulpgate {
namespace {

constexpr std::string_view any_other_words = "...";
constexpr std::string_view default_contract = "default";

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

// Removes the words before the first option.
Words take_head(Words& words) {
  const auto end =
      std::ranges::find_if(words, [](const std::string& word) { return word.starts_with("--"); });
  Words head(words.begin(), end);
  words.erase(words.begin(), end);
  return head;
}

KnownEntry parse_entry(std::string_view line) {
  Words words = split_words(line);
  KnownEntry entry;
  std::string outcomes;
  for (const std::string& word : take_head(words)) {
    if (word.contains('=') && !words.empty()) {
      entry.bound.read(word);
    } else {
      outcomes += " " + word;
    }
  }
  for (const std::string& outcome : split(outcomes, '|')) {
    entry.outcomes.push_back(lowercase(trimmed(outcome)));
  }
  if (words.empty() || !std::ranges::all_of(entry.outcomes, is_code)) {
    throw InputError(
        "expected 'reason: WHY', or a cause or 'skipped' and then a repro; got '{:.80}'",
        one_line(line));
  }
  if (entry.allows(bad_input_cause)) {
    throw InputError("{} is no fault of the backend, and cannot be listed", bad_input_cause);
  }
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

KnownContract parse_contract(std::string_view value, size_t line) {
  Words words = split_words(value);
  const Words head = take_head(words);
  CaseName scope = CaseName::of_words(std::move(words));
  if (head.size() != 1 || scope.words.size() > (scope.contract_word().empty() ? 0 : 1)) {
    throw InputError("expected 'contract: KEY=VALUE[:...]' or 'contract: {}', got '{:.80}'",
                     default_contract, one_line(value));
  }
  Contract contract;
  if (lowercase(head[0]) != default_contract) contract.apply(parse_settings(head[0]));
  return {contract_text(contract), std::move(scope), line};
}

void read_setting(KnownFile& file, const std::string& key, std::string_view value) {
  if (key == "format") {
    if (value != "1" && value != std::to_string(known_format_version)) {
      throw InputError("this ulpgate reads formats 1 to {}, got '{:.20}'", known_format_version,
                       value);
    }
    file.format_line = file.lines.size() - 1;
  } else if (key == "contract") {
    file.contracts.push_back(parse_contract(value, file.lines.size() - 1));
  } else if (key == "backend") {
    if (!file.backend.empty()) throw InputError("a file is for one backend");
    file.backend = value;
  } else {
    throw InputError("expected 'format:', 'backend:', 'contract:' or 'reason:', got '{:.40}:'",
                     key);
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

bool KnownEntry::allows(std::string_view outcome, const Severity& severity) const {
  return allows(outcome) && bound.excess(severity).empty();
}

std::string KnownEntry::text() const {
  return with_bound(fmt::format("  {}  {}{}{}", join(outcomes, "|"), name.text(),
                                is_pattern ? " " : "", is_pattern ? any_other_words : ""),
                    bound);
}

std::string KnownContract::text() const {
  const std::string stated =
      fields.empty() ? std::string(default_contract) : quote_words({&fields, 1});
  return std::string(trimmed(fmt::format("contract: {} {}", stated, scope.text())));
}

std::string with_bound(const std::string& line, const Severity& bound) {
  if (bound.is_empty()) return line;
  const size_t repro = line.find_last_of(" \t", line.find("--"));
  const size_t cut = line.find_last_not_of(" \t", repro) + 1;
  return line.substr(0, cut) + " " + quote_words(bound.words()) + line.substr(cut);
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
