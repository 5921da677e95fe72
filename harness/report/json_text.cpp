#include "harness/report/json_text.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "harness/files/json_file.hpp"

namespace ulpgate {

void append_json(std::string& json, std::string_view text) {
  const auto is_plain = [](unsigned char c) {
    return c >= ' ' && c < 0x80 && c != '"' && c != '\\';
  };
  if (std::ranges::all_of(text, is_plain)) {
    json.append(1, '"').append(text).append(1, '"');
  } else {
    json += json_string(std::string(text));
  }
}

void append_json(std::string& json, double value) {
  if (std::isnan(value)) return append_json(json, "nan");
  if (std::isinf(value)) return append_json(json, value > 0 ? "inf" : "-inf");
  std::array<char, 32> buffer;
  const std::string_view digits(buffer.data(),
                                std::to_chars(buffer.begin(), buffer.end(), value).ptr);
  json += digits;
  // To a reader that tells integers from reals, a field keeps its type, and -0 its sign.
  if (digits.find_first_of(".e") == std::string_view::npos) json += ".0";
}

}  // namespace ulpgate
