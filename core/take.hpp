#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>

namespace ulpgate {

// Removes and returns the value of `key`, so that what is left over in the end can be refused.
template <class Value>
std::optional<Value> take(std::map<std::string, Value>& values, const std::string& key) {
  auto entry = values.extract(key);
  return entry ? std::optional(std::move(entry.mapped())) : std::nullopt;
}

}  // namespace ulpgate
