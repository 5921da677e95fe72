#include "harness/files/json_file.hpp"

#include <nlohmann/json.hpp>
#include <sstream>
#include <unordered_set>
#include "harness/files/text_file.hpp"

namespace ulpgate {
namespace {

// Builds a Json from the parser's events. The library's own tree drops lines and repeated keys.
class TreeBuilder final : public nlohmann::json_sax<nlohmann::json> {
 public:
  explicit TreeBuilder(std::string text) : stream_(std::move(text)) {}

  Json parse() {
    nlohmann::json::sax_parse(stream_, this, nlohmann::json::input_format_t::json, /*strict=*/true,
                              /*ignore_comments=*/true);
    return std::move(root_);
  }

  // The line that the parser has reached.
  int line() {
    // It reads one character past a number.
    const int64_t reached = stream_.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in);
    for (; counted_ + 1 < reached; ++counted_) line_ += stream_.view()[counted_] == '\n' ? 1 : 0;
    return line_;
  }

  bool null() override { return add(Json::Kind::null, ""); }
  bool boolean(bool value) override { return add(Json::Kind::boolean, value ? "true" : "false"); }
  bool number_integer(int64_t n) override { return add(Json::Kind::number, std::to_string(n)); }
  bool number_unsigned(uint64_t n) override { return add(Json::Kind::number, std::to_string(n)); }
  bool number_float(double /*value*/, const std::string& text) override {
    // To JSON Schema, and to the programs that write it so, 2.0 is an integer.
    return add(Json::Kind::number, text.ends_with(".0") ? text.substr(0, text.size() - 2) : text);
  }
  bool string(std::string& text) override { return add(Json::Kind::string, std::move(text)); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(size_t /*size*/) override { return add(Json::Kind::object, ""); }
  bool start_array(size_t /*size*/) override { return add(Json::Kind::array, ""); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(std::string& text) override {
    if (!open_.back().keys.insert(text).second) throw InputError("\"{}\" is given twice", text);
    key_ = std::move(text);
    return true;
  }

  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    // Drops the library's error code and position, and its echo of the input.
    std::string_view message = error.what();
    message.remove_prefix(message.find(message.contains(" - ") ? " - " : "] ") + 2);
    message.remove_prefix(message.find_first_not_of(' '));
    throw InputError("not valid JSON: {}", message.substr(0, message.find("; last read")));
  }

 private:
  struct Open {
    Json* value;
    std::unordered_set<std::string> keys;
  };

  bool add(Json::Kind kind, std::string text) {
    if (++values_ > max_json_values) {
      throw InputError("a file holds at most {} values", max_json_values);
    }
    Json* value = &root_;
    if (!open_.empty()) {
      Json& parent = *open_.back().value;
      // An item's copy of the key only serves messages, and must not multiply a long one.
      if (parent.kind == Json::Kind::array) key_ = parent.key.substr(0, 32);
      value = &parent.children.emplace_back();
    }
    *value = {kind, line(), key_, std::move(text)};
    if (kind == Json::Kind::array || kind == Json::Kind::object) open_.push_back({value});
    if (open_.size() > max_json_depth) {
      throw InputError("values nest at most {} deep", max_json_depth);
    }
    return true;
  }

  bool close() {
    open_.pop_back();
    return true;
  }

  std::istringstream stream_;
  Json root_;
  std::vector<Open> open_;
  std::string key_;
  size_t values_ = 0;
  int64_t counted_ = 0;
  int line_ = 1;
};

}  // namespace

Json read_json_file(const std::string& path) {
  std::optional<std::string> text = read_text_file(path, max_json_bytes);
  if (!text) throw InputError("{}: a JSON file has at most {} MiB", path, max_json_bytes >> 20);
  return parse_json(std::move(*text), path);
}

Json parse_json(std::string text, const std::string& name) {
  TreeBuilder builder(std::move(text));
  try {
    return builder.parse();
  } catch (const InputError& error) {
    throw InputError("{}:{}: {}", name, builder.line(), error.what());
  }
}

std::string json_string(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace ulpgate
