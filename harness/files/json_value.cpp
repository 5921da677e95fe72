#include <algorithm>
#include <array>

#include "core/naming.hpp"
#include "core/text.hpp"
#include "harness/files/json_file.hpp"

namespace ulpgate {
namespace {

[[noreturn]] void refuse(const Json& value, std::string_view wanted) {
  constexpr std::array kinds{"null", "a boolean", "a number", "a string", "a list", "an object"};
  throw InputError("{}expected {}, got {}",
                   value.key.empty() ? "" : fmt::format("\"{}\": ", value.key), wanted,
                   kinds.at(static_cast<size_t>(value.kind)));
}

}  // namespace

const std::string& Json::string() const {
  if (kind != Kind::string) refuse(*this, "a string");
  return text;
}

int64_t Json::integer() const {
  if (kind != Kind::number) refuse(*this, "an integer");
  return naming(fmt::format("\"{}\"", key), [&] { return parse_integer(text); });
}

Dims Json::integers() const {
  Dims numbers;
  for (const Json& item : items()) numbers.push_back(item.integer());
  return numbers;
}

std::string Json::plain_text() const {
  if (kind == Kind::null || kind == Kind::object)
    refuse(*this, "a string, number, boolean or list");
  if (kind != Kind::array) return text;
  std::vector<std::string> pieces;
  for (const Json& item : children) pieces.push_back(item.plain_text());
  return join(pieces, ",");
}

const std::vector<Json>& Json::items() const {
  if (kind != Kind::array) refuse(*this, "a list");
  return children;
}

const std::vector<Json>& Json::members() const {
  if (kind != Kind::object) refuse(*this, "an object");
  return children;
}

const Json* Json::find(std::string_view member) const {
  const auto found = std::ranges::find(members(), member, &Json::key);
  return found == children.end() ? nullptr : &*found;
}

const Json& Json::at(std::string_view member) const {
  const Json* found = find(member);
  if (found == nullptr) throw InputError("\"{}\" is missing", member);
  return *found;
}

void Json::allow_only(std::initializer_list<std::string_view> keys) const {
  for (const Json& member : members()) {
    if (!std::ranges::contains(keys, member.key)) {
      throw InputError("unknown key \"{}\"; expected one of {}", member.key,
                       join(std::vector<std::string>(keys.begin(), keys.end()), ", "));
    }
  }
}

}  // namespace ulpgate
