#include "harness/case.hpp"

#include <algorithm>
#include <array>

#include "core/error.hpp"

namespace ulpgate {
namespace {

constexpr std::array<std::string_view, 5> property_names{
    "exact", "position-invariant", "batch-invariant", "thread-invariant", "deterministic"};

}  // namespace

std::string_view to_string(Property property) {
  return property_names.at(static_cast<size_t>(property));
}

Requirement Requirement::parse(std::string_view text) {
  const std::string lower = lowercase(text);
  const size_t colon = std::min(lower.find(':'), lower.size());
  const auto* name = std::ranges::find(property_names, lower.substr(0, colon));
  if (name == property_names.end() || (colon < lower.size() && name != property_names.begin())) {
    throw InputError(
        "unknown property '{}'; expected {} or exact:OUTPUT", text,
        join(std::vector<std::string>(property_names.begin(), property_names.end()), ", "));
  }
  return {static_cast<Property>(name - property_names.begin()),
          lower.substr(std::min(colon + 1, lower.size()))};
}

std::string Requirement::text() const {
  return fmt::format("{}{}{}", to_string(property), output.empty() ? "" : ":", output);
}

}  // namespace ulpgate
