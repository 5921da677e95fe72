#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "core/dims.hpp"
#include "core/error.hpp"

namespace ulpgate {

constexpr size_t max_json_bytes = size_t{64} << 20;
constexpr size_t max_json_values = 4'000'000;
constexpr size_t max_json_depth = 16;

// A value of a JSON file that a user supplies. Unlike the library's own tree, it knows its line and
// is bounded in size. Each getter throws InputError, naming the key, for a value of another kind.
struct Json {
  enum class Kind : uint8_t { null, boolean, number, string, array, object };

  Kind kind = Kind::null;
  int line = 0;
  std::string key;   // Of this member, or of the array that holds this item
  std::string text;  // A string's value, or a number or boolean as it was written
  std::vector<Json> children;

  const std::string& string() const;
  int64_t integer() const;
  Dims integers() const;
  // A string, number or boolean, or an array of them joined with commas.
  std::string plain_text() const;
  const std::vector<Json>& items() const;
  const std::vector<Json>& members() const;

  // The member with this key, or nullptr.
  const Json* find(std::string_view member) const;
  const Json& at(std::string_view member) const;
  void allow_only(std::initializer_list<std::string_view> keys) const;
};

// Throws InputError, with file and line, for bad syntax, a repeated key or a passed limit.
Json read_json_file(const std::string& path);
// The same for a text, which errors call `name`.
Json parse_json(std::string text, const std::string& name);

// `text` as a JSON string.
std::string json_string(const std::string& text);

// Puts "FILE:LINE: WHAT: " before the message of an InputError from `body`.
template <class Body>
auto reading(const std::string& path, const Json& value, std::string_view what, Body body) {
  try {
    return body();
  } catch (const InputError& error) {
    // GraphBuilder names the node itself.
    const bool is_named = std::string_view(error.what()).starts_with(what);
    throw InputError("{}:{}: {}{}{}", path, value.line, is_named ? "" : what, is_named ? "" : ": ",
                     error.what());
  }
}

}  // namespace ulpgate
