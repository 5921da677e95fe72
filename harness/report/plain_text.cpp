#include "harness/report/plain_text.hpp"

#include <algorithm>

#include "harness/files/json_file.hpp"

namespace ulpgate {

std::string one_line(std::string_view text) {
  std::string line(text);
  std::ranges::replace_if(line, [](unsigned char c) { return c < ' ' || c == '\x7F'; }, ' ');
  return line;
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

std::string valid_utf8(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; })) return std::string(text);
  // The JSON library replaces them as it writes.
  return parse_json(json_string(std::string(text)), "text").text;
}

}  // namespace ulpgate
