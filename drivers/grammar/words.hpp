#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ulpgate {

using Words = std::vector<std::string>;

// Splits the text of a batch file into the words that a shell would pass as arguments.
class WordReader {
 public:
  // `text` outlives the reader.
  explicit WordReader(std::string_view text) : rest_(text) {}

  // Throws InputError for a quote left open, or a backslash with nothing after it.
  std::optional<std::string> next();
  // Where the latest word starts.
  int line() const { return word_line_; }

 private:
  void skip_blanks_and_comments();
  bool read_piece(std::string& word);
  bool skip_lone_backslash();

  std::string_view rest_;
  int line_ = 1;
  int word_line_ = 1;
};

// All that a WordReader finds in `text`.
Words split_words(std::string_view text);

struct OptionWord {
  std::string name;
  std::string value;
};

// The halves of --name=value. Both are empty for any other word.
OptionWord split_option(const std::string& word);

// "--name=value"
std::string option_word(std::string_view name, std::string_view value);

// Throws InputError for a control character, which no one-line repro could hold.
void check_printable(std::string_view word);

// One line that both a shell and WordReader split into `words` again.
std::string quote_words(std::span<const std::string> words);

}  // namespace ulpgate
