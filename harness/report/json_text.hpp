#pragma once

#include <string>
#include <string_view>

namespace ulpgate {

// These append one JSON value. Infinities and NaN, which JSON lacks, are the strings "inf", "-inf"
// and "nan".
void append_json(std::string& json, std::string_view text);
void append_json(std::string& json, double value);

// Appends `items` as an array, each by `append_item(item)`.
void append_json_array(std::string& json, const auto& items, auto append_item) {
  json += '[';
  for (const auto& item : items) {
    if (json.back() != '[') json += ',';
    append_item(item);
  }
  json += ']';
}

}  // namespace ulpgate
