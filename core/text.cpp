#include "core/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "core/error.hpp"

namespace ulpgate {
namespace {

template <class Number>
Number parse_number(std::string_view text, const char* wanted) {
  const std::string_view digits =
      text.substr(text.starts_with('+') && !text.starts_with("+-") ? 1 : 0);
  const char* end = digits.data() + digits.size();
  Number value{};
  const auto [stop, error] = std::from_chars(digits.data(), end, value);
  if (error == std::errc::result_out_of_range) throw InputError("'{}' is out of range", text);
  if (error != std::errc() || stop != end) throw InputError("expected {}, got '{}'", wanted, text);
  return value;
}

}  // namespace

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  pieces.reserve(std::ranges::count(text, separator) + 1);
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    pieces.emplace_back(text.substr(start, end - start));
    start = end + 1;
  }
  return pieces;
}

std::string join(std::span<const std::string> pieces, std::string_view separator) {
  return fmt::to_string(fmt::join(pieces, separator));
}

std::string join(std::span<const int64_t> numbers, std::string_view separator) {
  return fmt::to_string(fmt::join(numbers, separator));
}

std::string lowercase(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

int64_t parse_integer(std::string_view text) { return parse_number<int64_t>(text, "an integer"); }

double parse_real(std::string_view text) { return parse_number<double>(text, "a number"); }

bool parse_bool(std::string_view text) {
  const std::string word = lowercase(text);
  if (word == "true" || word == "1") return true;
  if (word == "false" || word == "0") return false;
  throw InputError("expected true or false, got '{}'", text);
}

Settings parse_settings(std::string_view text) {
  Settings settings;
  if (text.empty()) return settings;
  for (const std::string& piece : split(text, ':')) {
    const size_t equals = piece.find('=');
    if (equals != std::string::npos && equals > 0) {
      settings.emplace_back(lowercase(piece.substr(0, equals)), piece.substr(equals + 1));
    } else if (settings.empty()) {
      throw InputError("expected key=value, got '{}'", piece);
    } else {
      settings.back().second += ":" + piece;
    }
  }
  return settings;
}

std::string to_string(const Settings& settings) {
  std::vector<std::string> pieces;
  for (const auto& [key, value] : settings) pieces.push_back(fmt::format("{}={}", key, value));
  return join(pieces, ":");
}

Spec Spec::parse(std::string_view text) {
  const size_t colon = text.find(':');
  if (colon == std::string_view::npos) return {std::string(text), {}};
  return {std::string(text.substr(0, colon)), parse_settings(text.substr(colon + 1))};
}

std::string Spec::text() const {
  return settings.empty() ? name : name + ":" + to_string(settings);
}

const std::string* Spec::find(std::string_view key) const {
  const auto found = std::find_if(settings.rbegin(), settings.rend(),
                                  [&](const auto& setting) { return setting.first == key; });
  return found == settings.rend() ? nullptr : &found->second;
}

}  // namespace ulpgate
