#include "harness/report/plain_text.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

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

std::string shortened(std::string_view text, size_t bytes) {
  if (text.size() <= bytes) return valid_utf8(text);
  while (bytes > 0 && (text[bytes] & 0xC0) == 0x80) --bytes;
  return valid_utf8(text.substr(0, bytes)) + "\u2026";
}

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string valid_utf8(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; })) return std::string(text);
  // The JSON library replaces them as it writes.
  return nlohmann::json::parse(json_string(std::string(text))).get<std::string>();
}

}  // namespace ulpgate
