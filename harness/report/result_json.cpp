#include "harness/report/result_json.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/error.hpp"
#include "core/text.hpp"
#include "harness/report/status.hpp"

namespace ulpgate {
namespace {

using Json = nlohmann::ordered_json;

template <class T, class Record>
concept Is = std::same_as<std::remove_const_t<T>, Record>;

// Marks a field that a line may lack, and says whether it is worth writing.
struct Optional {
  bool is_set;
};

// Each record lists its fields once, for writing and for reading.
void fields(Is<WrongElement> auto& element, auto field) {
  field("index", element.index);
  field("got", element.got);
  field("want", element.want);
  field("limit", element.limit);
}

void fields(Is<ErrorMap> auto& map, auto field) {
  field("rows", map.rows);
  field("columns", map.columns);
  field("wrong_shares", map.wrong_shares);
}

void fields(Is<SweepPoint> auto& point, auto field) {
  field("series", point.series);
  field("variable", point.variable);
  field("value", point.value);
}

void fields(Is<RunPlace> auto& place, auto field) {
  field("id", place.id);
  field("cases", place.cases);
  field("number", place.number);
  field("shard", place.shard);
  field("shards", place.shards);
  field("shard_cases", place.shard_cases);
}

void fields(Is<OutputResult> auto& output, auto field) {
  field("dtype", output.dtype);
  field("count", output.count);
  field("wrong", output.wrong);
  field("inexact", output.inexact);
  field("constrained", output.constrained);
  field("not_close", output.not_close);
  field("pcc", output.pcc);
  field("best_pcc", output.best_pcc);
  field("max_abs", output.max_abs);
  field("max_rel", output.max_rel);
  field("max_ulp", output.max_ulp);
  field("limit_ratio", output.limit_ratio);
  field("worst", output.worst);
  field("ulp_histogram", output.ulp_histogram, Optional{!output.ulp_histogram.empty()});
  field("error_map", output.error_map, Optional{output.error_map.rows > 0});
  field("shape", output.shape, Optional{!output.shape.empty()});
}

void fields(Is<PropertyResult> auto& property, auto field) {
  field("name", property.name);
  field("holds", property.holds);
  field("detail", property.detail);
  field("cause", property.cause);
}

void fields(Is<NodeResult> auto& node, auto field) {
  field("name", node.name);
  field("op", node.op);
  field("failed", node.failed);
  field("limit_ratio", node.limit_ratio);
  field("max_ulp", node.max_ulp);
  field("accumulated_error", node.accumulated_error);
  field("replay_error", node.replay_error);
}

void fields(Is<Result> auto& result, auto field) {
  field("status", result.status);
  field("repro", result.repro);
  field("cause", result.cause);
  field("detail", result.detail);
  field("backend", result.backend);
  field("version", result.version);
  field("implementation", result.implementation);
  field("simulated", result.simulated);
  field("op_by_op", result.op_by_op);
  field("outputs", result.outputs);
  field("properties", result.properties);
  field("nodes", result.nodes);
  field("blamed", result.blamed);
  field("blamed_case", result.blamed_case);
  field("blamed_repro", result.blamed_repro);
  field("shrunk_repro", result.shrunk_repro);
  field("dumped", result.dumped, Optional{!result.dumped.empty()});
  field("sweep", result.sweep, Optional{!result.sweep.series.empty()});
  field("run", result.run, Optional{!result.run.id.empty()});
  field("known_reason", result.known_reason, Optional{!result.known_reason.empty()});
  field("surprise", result.surprise, Optional{!result.surprise.empty()});
}

template <class T>
concept Plain = std::integral<T> || std::same_as<T, std::string>;

struct Writer {
  static Json write(const Plain auto& value) { return value; }
  static Json write(Status status) { return to_string(status); }
  static Json write(double value) {
    if (std::isnan(value)) return "nan";
    if (std::isinf(value)) return value > 0 ? "inf" : "-inf";
    return value;
  }
  static Json write(const std::optional<double>& value) { return value ? write(*value) : Json(); }
  static Json write(const std::vector<OutputResult>& outputs) {
    Json by_name = Json::object();
    for (const OutputResult& output : outputs) {
      Json& entry = by_name[output.name] = write(output);
      entry["exact_share"] = output.exact_share();
    }
    return by_name;
  }
  template <class T>
  static Json write(const std::vector<T>& values) {
    Json list = Json::array();
    for (const T& value : values) list.push_back(write(value));
    return list;
  }
  template <class Record>
  static Json write(const Record& record) {
    Json object = Json::object();
    // Growing an ordered object copies its members.
    object.get_ref<Json::object_t&>().reserve(20);
    fields(record, [&](const char* key, const auto& value, auto... optional) {
      if ((optional.is_set && ...)) object.emplace(key, write(value));
    });
    return object;
  }
};

struct Reader {
  static void read(const Json& json, Plain auto& value) { json.get_to(value); }
  static void read(const Json& json, Status& status) {
    const auto* found = std::ranges::find(status_names, json.get<std::string>());
    if (found == status_names.end()) throw InputError("unknown status {}", json.dump());
    status = static_cast<Status>(found - status_names.begin());
  }
  static void read(const Json& json, double& value) {
    value = json.is_string() ? parse_real(json.get<std::string>()) : json.get<double>();
  }
  static void read(const Json& json, std::optional<double>& value) {
    if (!json.is_null()) read(json, value.emplace());
  }
  static void read(const Json& json, std::vector<OutputResult>& outputs) {
    for (const auto& [name, entry] : json.get_ref<const Json::object_t&>()) {
      read(entry, outputs.emplace_back(OutputResult{name}));
    }
  }
  template <class T>
  static void read(const Json& json, std::vector<T>& values) {
    for (const Json& item : json) read(item, values.emplace_back());
  }
  template <class Record>
  static void read(const Json& json, Record& record) {
    fields(record, [&](const char* key, auto& value, auto... optional) {
      if (sizeof...(optional) == 0 || json.contains(key)) read(json.at(key), value);
    });
  }
};

}  // namespace

std::string to_json(const Result& result) {
  Json json = Writer::write(result);
  json["format"] = result_format_version;
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Result result_from_json(std::string_view line) {
  try {
    const Json json = Json::parse(line);
    if (json.at("format") != result_format_version) {
      throw InputError("expected results in format {}, got {}", result_format_version,
                       json.at("format").dump());
    }
    Result result;
    Reader::read(json, result);
    return result;
  } catch (const Json::exception& error) {
    throw InputError("not a result: {}", error.what());
  }
}

}  // namespace ulpgate
