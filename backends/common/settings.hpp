#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.hpp"
#include "core/text.hpp"

namespace ulpgate::backend {

// The key=value settings of --backend. Every call throws InputError for what it cannot accept.
class SettingsReader {
 public:
  SettingsReader(const Settings& settings, const std::vector<std::string>& known_keys)
      : spec_{"", settings} {
    for (const auto& setting : settings) {
      if (!std::ranges::contains(known_keys, setting.first)) {
        throw InputError("unknown setting '{}'; expected {}", setting.first,
                         join(known_keys, ", "));
      }
    }
  }

  // Empty where it is not given.
  std::string text(std::string_view key) const {
    const std::string* value = spec_.find(key);
    return value == nullptr ? "" : *value;
  }

  // One of `choices`, or empty where it is not given.
  std::string choice(std::string_view key, const std::vector<std::string>& choices) const {
    std::string value = lowercase(text(key));
    if (spec_.find(key) != nullptr && !std::ranges::contains(choices, value)) {
      throw InputError("setting '{}': expected one of {}, got '{}'", key, join(choices, ", "),
                       value);
    }
    return value;
  }

  // The entry of `table` that the setting names, if it is given.
  template <class Value>
  std::optional<Value> pick(std::string_view key, const std::map<std::string, Value>& table) const {
    std::vector<std::string> names;
    names.reserve(table.size());
    for (const auto& entry : table) names.push_back(entry.first);
    const std::string name = choice(key, names);
    return name.empty() ? std::nullopt : std::optional(table.at(name));
  }

  // 0 where it is not given.
  int threads() const {
    constexpr int most = 1024;
    const std::string* value = spec_.find("threads");
    if (value == nullptr) return 0;
    const bool is_count = !value->empty() && value->size() <= 4 &&
                          value->find_first_not_of("0123456789") == std::string::npos;
    const int count = is_count ? std::stoi(*value) : 0;
    if (count < 1 || count > most) {
      throw InputError("setting 'threads': expected 1 to {}, got '{}'", most, *value);
    }
    return count;
  }

 private:
  Spec spec_;
};

}  // namespace ulpgate::backend
