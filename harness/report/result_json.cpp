#include "harness/report/result_json.hpp"

#include "harness/files/text_file.hpp"
#include "harness/report/json_text.hpp"
#include "harness/report/result_fields.hpp"
#include "harness/report/status.hpp"

namespace ulpgate {
namespace {

struct Writer {
  std::string json;

  void write(bool value) { json += value ? "true" : "false"; }
  void write(int64_t value) { json += std::to_string(value); }
  void write(double value) { append_json(json, value); }
  void write(const std::string& text) { append_json(json, text); }
  void write(Status status) { append_json(json, to_string(status)); }
  template <class T>
  void write(const std::optional<T>& value) {
    if (value) return write(*value);
    json += "null";
  }
  void write(const std::vector<OutputResult>& outputs) {
    json += '{';
    for (const OutputResult& output : outputs) {
      if (json.back() != '{') json += ',';
      write(output.name);
      json += ':';
      write_with(output, "exact_share", output.exact_share());
    }
    json += '}';
  }
  template <class T>
  void write(const std::vector<T>& values) {
    append_json_array(json, values, [this](const T& value) { write(value); });
  }
  void write(const auto& record) {
    json += '{';
    result_fields::fields(record,
                          [this](std::string_view key, const auto& value, auto... optional) {
                            if ((optional.is_set && ...)) write_member(key, value);
                          });
    json += '}';
  }
  // A record, and a field that is no member of it.
  void write_with(const auto& record, std::string_view key, auto value) {
    write(record);
    json.pop_back();
    write_member(key, value);
    json += '}';
  }
  void write_member(std::string_view key, const auto& value) {
    json.append(json.back() == '{' ? "\"" : ",\"").append(key).append("\":");
    write(value);
  }
};

}  // namespace

bool starts_as_result(std::string_view text) {
  constexpr std::string_view start = R"({"status":")";
  std::string head(text.substr(0, 2 * start.size()));
  drop_byte_order_mark(head);
  return head.starts_with(start) || start.starts_with(head);
}

std::string to_json(const Result& result) {
  Writer writer;
  writer.json.reserve(1024);
  writer.write_with(result, "format", result_format_version);
  return std::move(writer.json);
}

}  // namespace ulpgate
