#include "drivers/grammar/words.hpp"

#include <algorithm>
#include <cctype>

#include <array>
#include "core/error.hpp"

namespace ulpgate {
namespace {

constexpr std::string_view list_separators = ",+:*";

bool is_blank(char c) { return std::isspace(static_cast<unsigned char>(c)) != 0; }

// A table, since every character of every repro is looked up.
constexpr std::array<bool, 256> shell_safe = [] {
  std::array<bool, 256> table{};
  for (const unsigned char c : std::string_view(
           "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=:,./@%")) {
    table[c] = true;
  }
  return table;
}();

bool is_shell_safe(unsigned char c) { return shell_safe[c]; }

}  // namespace

std::optional<std::string> WordReader::next() {
  skip_blanks_and_comments();
  while (skip_lone_backslash()) skip_blanks_and_comments();
  if (rest_.empty()) return std::nullopt;
  word_line_ = line_;
  std::string word;
  for (bool continues = true; continues;) {
    if (rest_.empty()) throw InputError("the file ends after a backslash");
    continues = read_piece(word);
    skip_blanks_and_comments();
    // After a blank, a backslash joins the halves of a list, and otherwise only breaks the line.
    if (skip_lone_backslash()) {
      skip_blanks_and_comments();
      continues = continues || word.ends_with('=') ||
                  rest_.substr(0, 1).find_first_of(list_separators) == 0 ||
                  (!word.empty() && list_separators.contains(word.back()));
    }
  }
  return word;
}

void WordReader::skip_blanks_and_comments() {
  for (bool in_comment = false; !rest_.empty(); rest_.remove_prefix(1)) {
    const char c = rest_.front();
    if (c == '\n' || (c == '\r' && !rest_.starts_with("\r\n"))) {
      ++line_;
      in_comment = false;
    }
    in_comment = in_comment || c == '#';
    if (!in_comment && !is_blank(c)) return;
  }
}

// Appends the text up to the next blank. Returns whether a backslash ended it.
bool WordReader::read_piece(std::string& word) {
  while (!rest_.empty() && !is_blank(rest_.front())) {
    if (skip_lone_backslash()) return true;
    const char c = rest_.front();
    rest_.remove_prefix(1);
    if (c != '"' && c != '\'') {
      word += c;
      continue;
    }
    const size_t end = rest_.find_first_of(std::string{c, '\r', '\n'});
    if (end == std::string_view::npos || rest_[end] != c) {
      throw InputError("a quote ({}) is not closed on its line", c);
    }
    word += rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
  }
  return false;
}

bool WordReader::skip_lone_backslash() {
  if (!rest_.starts_with('\\') || (rest_.size() > 1 && !is_blank(rest_[1]))) return false;
  rest_.remove_prefix(1);
  return true;
}

Words split_words(std::string_view text) {
  Words words;
  WordReader reader(text);
  while (std::optional<std::string> word = reader.next()) words.push_back(std::move(*word));
  return words;
}

OptionWord split_option(const std::string& word) {
  const size_t equals = word.find('=');
  if (!word.starts_with("--") || equals == std::string::npos) return {};
  return {word.substr(2, equals - 2), word.substr(equals + 1)};
}

std::string option_word(std::string_view name, std::string_view value) {
  std::string word = "--";
  word.append(name).append(1, '=').append(value);
  return word;
}

void check_printable(std::string_view word) {
  for (const char c : word) {
    if (static_cast<unsigned char>(c) < ' ' || c == '\x7F') {
      throw InputError("expected plain UTF-8 text, got the control character {:#04x}", int{c});
    }
  }
}

std::string quote_words(std::span<const std::string> words) {
  std::string line;
  for (const std::string& word : words) {
    if (!line.empty()) line += ' ';
    if (!word.empty() && std::ranges::all_of(word, is_shell_safe)) {
      line += word;
      continue;
    }
    line += '\'';
    for (const char c : word) line += c == '\'' ? R"('"'"')" : std::string(1, c);
    line += '\'';
  }
  return line;
}

}  // namespace ulpgate
