#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <variant>

#include "core/error.hpp"
#include "core/text.hpp"
#include "harness/report/result_fields.hpp"
#include "harness/report/result_json.hpp"
#include "harness/report/status.hpp"

// Reads the parser's events straight into a Result, with no tree between.
namespace ulpgate {
namespace {

using Scalar = std::variant<std::nullptr_t, bool, int64_t, double, std::string>;

// Where the next JSON value goes. The default takes any value, and keeps nothing.
struct Slot {
  enum class Kind : uint8_t { any, scalar, array, object };

  Kind kind = Kind::any;
  void* target = nullptr;
  // Returns whether the value is of the right type.
  bool (*set)(void* target, Scalar& value) = nullptr;
  // The slot of an array's next item, or of an object's member.
  Slot (*child)(Slot& self, const std::string& key) = nullptr;
  // Throws for a member that an object must have and did not.
  void (*check)(const Slot& self) = nullptr;
  uint64_t seen = 0;  // A bit for each field
};

template <class T>
bool assign(T& target, Scalar& value) {
  T* given = std::get_if<T>(&value);
  if (given != nullptr) target = std::move(*given);
  return given != nullptr;
}

// Some programs write every number as a real.
bool assign(int64_t& target, Scalar& value) {
  const auto* real = std::get_if<double>(&value);
  if (real != nullptr && std::abs(*real) <= 0x1p53 && std::trunc(*real) == *real) {
    value = static_cast<int64_t>(*real);
  }
  return assign<int64_t>(target, value);
}

bool assign(double& target, Scalar& value) {
  if (const auto* text = std::get_if<std::string>(&value)) value = parse_real(*text);
  if (const auto* whole = std::get_if<int64_t>(&value)) value = static_cast<double>(*whole);
  return assign<double>(target, value);
}

template <class T>
bool assign(std::optional<T>& target, Scalar& value) {
  return std::holds_alternative<std::nullptr_t>(value) || assign(target.emplace(), value);
}

bool assign(Status& target, Scalar& value) {
  std::string name;
  if (!assign(name, value)) return false;
  const auto* found = std::ranges::find(status_names, name);
  if (found == status_names.end()) throw InputError("unknown status '{:.40}'", name);
  target = static_cast<Status>(found - status_names.begin());
  return true;
}

struct Line {
  Result result;
  int64_t format = 0;
};

void fields(Line& line, auto field) {
  field("format", line.format);
  result_fields::fields(line.result, field);
}

using result_fields::fields;

template <class T>
concept Record = requires(T& record) { fields(record, [](auto&&...) {}); };

template <class T>
Slot slot_of(T& target);

template <class T>
Slot member_slot(Slot& object, const std::string& key) {
  Slot found;
  uint64_t bit = 1;
  fields(*static_cast<T*>(object.target), [&](std::string_view name, auto& member, auto...) {
    if (name == key) {
      if ((object.seen & bit) != 0) throw InputError("\"{}\" is given twice", key);
      object.seen |= bit;
      found = slot_of(member);
    }
    bit *= 2;
  });
  return found;
}

template <class T>
void check_members(const Slot& object) {
  uint64_t bit = 1;
  fields(*static_cast<T*>(object.target), [&](const char* name, auto&, auto... optional) {
    if (sizeof...(optional) == 0 && (object.seen & bit) == 0) {
      throw InputError("\"{}\" is missing", name);
    }
    bit *= 2;
  });
}

template <class T>
Slot slot_of(T& target) {
  if constexpr (std::same_as<T, std::vector<OutputResult>>) {
    return {Slot::Kind::object, &target, nullptr, [](Slot& self, const std::string& name) {
              return slot_of(static_cast<T*>(self.target)->emplace_back(OutputResult{name}));
            }};
  } else if constexpr (requires { target.emplace_back(); }) {
    return {Slot::Kind::array, &target, nullptr, [](Slot& self, const std::string& /*key*/) {
              return slot_of(static_cast<T*>(self.target)->emplace_back());
            }};
  } else if constexpr (Record<T>) {
    return {Slot::Kind::object, &target, nullptr, member_slot<T>, check_members<T>};
  } else {
    return {Slot::Kind::scalar, &target,
            [](void* place, Scalar& value) { return assign(*static_cast<T*>(place), value); }};
  }
}

class Events {
 public:
  explicit Events(Line& line) : root_(slot_of(line)) {}

  bool null() { return scalar(nullptr); }
  bool boolean(bool value) { return scalar(value); }
  bool number_integer(int64_t value) { return scalar(value); }
  bool number_unsigned(uint64_t value) {
    return value > INT64_MAX ? scalar(static_cast<double>(value))
                             : scalar(static_cast<int64_t>(value));
  }
  bool number_float(double value, const std::string& /*text*/) { return scalar(value); }
  bool string(std::string& text) { return scalar(text); }
  bool binary(nlohmann::json::binary_t& /*value*/) { return false; }
  bool start_object(size_t /*size*/) { return open(Slot::Kind::object); }
  bool start_array(size_t /*size*/) { return open(Slot::Kind::array); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }
  bool key(std::string& text) {
    key_ = text;
    return true;
  }
  bool parse_error(size_t position, const std::string& /*token*/, const std::exception& /*error*/) {
    throw InputError("not valid JSON at byte {}", position);
  }

 private:
  static constexpr size_t max_depth = 16;

  Slot next(Slot::Kind kind) {
    if (!open_.empty() && open_.back().kind == Slot::Kind::any) return {};
    const Slot slot = open_.empty() ? root_ : open_.back().child(open_.back(), key_);
    if (slot.kind != kind && slot.kind != Slot::Kind::any) refuse_type();
    return slot;
  }
  bool scalar(Scalar value) {
    const Slot slot = next(Slot::Kind::scalar);
    if (slot.set != nullptr && !slot.set(slot.target, value)) refuse_type();
    return true;
  }
  bool open(Slot::Kind kind) {
    if (open_.size() == max_depth) throw InputError("values nest at most {} deep", max_depth);
    open_.push_back(next(kind));
    return true;
  }
  bool close() {
    if (open_.back().check != nullptr) open_.back().check(open_.back());
    open_.pop_back();
    return true;
  }
  [[noreturn]] void refuse_type() const {
    if (open_.empty()) throw InputError("expected a JSON object");
    throw InputError("\"{:.40}\" has a value of the wrong type", key_);
  }

  Slot root_;
  std::vector<Slot> open_;
  std::string key_;
};

// What the reports take for granted.
void check_ranges(const Result& result) {
  const auto within = [](int64_t value, int64_t least, int64_t most, const char* name) {
    if (value < least || value > most) throw InputError("\"{}\" is out of range", name);
  };
  for (const OutputResult& output : result.outputs) {
    const ErrorMap& map = output.error_map;
    within(map.rows, 0, ErrorMap::max_side, "rows");
    within(map.columns, 0, ErrorMap::max_side, "columns");
    const int64_t cells = map.rows * map.columns;
    within(std::ssize(map.wrong_shares), cells, cells, "wrong_shares");
  }
  within(result.sweep.value, 0, INT64_MAX, "value");
  const RunPlace& run = result.run;
  if (run.id.empty()) return;
  within(run.cases, 1, INT32_MAX, "cases");
  within(run.number, 0, run.cases - 1, "number");
  within(run.shards, 1, INT32_MAX, "shards");
  within(run.shard, 1, run.shards, "shard");
  within(run.shard_cases, 1, run.cases, "shard_cases");
}

}  // namespace

Result result_from_json(std::string_view text) {
  Line line{.format = result_format_version};
  std::string problem;
  try {
    Events events(line);
    nlohmann::json::sax_parse(text, &events);
    check_ranges(line.result);
  } catch (const InputError& error) {
    problem = error.what();
  }
  if (line.format != result_format_version) {
    throw InputError("expected results in format {}, got {}", result_format_version, line.format);
  }
  if (!problem.empty()) throw InputError("not a result: {}", problem);
  return std::move(line.result);
}

}  // namespace ulpgate
