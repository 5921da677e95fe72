#include "core/contract.hpp"

#include <algorithm>
#include <array>

#include "core/error.hpp"
#include "core/naming.hpp"

namespace ulpgate {
namespace {

constexpr std::string_view function_prefix = "accuracy.";

constexpr std::array<std::string_view, 3> overflow_names{"any", "saturate", "nonfinite"};

Fp8Overflow parse_overflow(const std::string& value) {
  const auto* name = std::ranges::find(overflow_names, value);
  if (name == overflow_names.end()) {
    throw InputError("expected any, saturate or nonfinite, got '{}'", value);
  }
  return static_cast<Fp8Overflow>(name - overflow_names.begin());
}

bool is_second(const std::string& value, std::string_view first, std::string_view second) {
  if (value != first && value != second) {
    throw InputError("expected {} or {}, got '{}'", first, second, value);
  }
  return value == second;
}

double parse_at_least(const std::string& value, double least) {
  const double number = parse_real(value);
  if (!(number >= least && number <= 0x1p62)) {
    throw InputError("expected a number from {} up, got '{}'", least, value);
  }
  return number;
}

// A float type, tf32, or a count of significant bits with f32's range.
void parse_precision(const std::string& value, int& bits, DType& range) {
  range = value == "f16" ? DType::f16 : DType::f32;
  const std::map<std::string, int> named{
      {"stored", 24}, {"f32", 24}, {"tf32", 11}, {"f16", 11}, {"bf16", 8}};
  const auto found = named.find(value);
  const bool is_count = value.size() <= 2 && value.find_first_not_of("0123456789") == value.npos;
  bits = found != named.end() ? found->second
         : is_count           ? static_cast<int>(parse_integer(value))
                              : 0;
  if (bits < 4 || bits > 24) {
    throw InputError("expected f32, tf32, f16, bf16 or 4 to 24 bits, got '{}'", value);
  }
}

std::string precision_text(int bits, DType range, const char* full) {
  if (range == DType::f16) return "f16";
  if (bits == 24) return full;
  if (bits == 11) return "tf32";
  return bits == 8 ? "bf16" : std::to_string(bits);
}

void set_field(Contract& contract, const std::string& key, const std::string& value) {
  if (key == "operands") {
    parse_precision(value, contract.operand_bits, contract.operand_range);
  } else if (key == "acc") {
    parse_precision(value, contract.accumulator_bits, contract.accumulator_range);
  } else if (key == "acc-rounding") {
    contract.accumulator_may_truncate = is_second(value, "nearest", "any");
  } else if (key == "promote") {
    contract.promoted_after = static_cast<int64_t>(parse_at_least(value, 0));
  } else if (key == "fp8-overflow") {
    contract.fp8_overflow = parse_overflow(value);
  } else if (key == "fp8-store") {
    contract.fp8_through_f16 = is_second(value, "direct", "through-f16");
  } else if (key == "padding") {
    contract.padding_is_zeroed = is_second(value, "free", "zero");
  } else if (key == "store") {
    contract.store_is_faithful = is_second(value, "nearest", "faithful");
  } else if (key == "subnormals") {
    contract.may_flush_subnormals = is_second(value, "kept", "any");
  } else if (key == "copy-flush") {
    contract.copies_flush_bf16 = is_second(value, "none", "bf16");
  } else if (key == "nonfinite") {
    contract.propagates_nonfinite = is_second(value, "any", "propagated");
  } else if (key == "function-nan") {
    contract.functions_keep_nan = is_second(value, "any", "propagated");
  } else if (key == "div-ulps") {
    contract.division_ulps = parse_at_least(value, 0.5);
  } else if (key == "sqrt-ulps") {
    contract.sqrt_ulps = parse_at_least(value, 0.5);
  } else if (key == "chain") {
    contract.longest_chain = static_cast<int64_t>(parse_at_least(value, 1));
  } else if (key.starts_with(function_prefix)) {
    contract.function_factors[key.substr(function_prefix.size())] = parse_at_least(value, 0);
  } else {
    std::vector<std::string> keys;
    for (const auto& field : Contract().settings()) keys.push_back(field.first);
    throw InputError("unknown; expected {} or accuracy.FUNCTION", join(keys, ", "));
  }
}

}  // namespace

void Contract::apply(const Settings& settings) {
  for (const auto& field : settings) {
    naming(fmt::format("contract field '{}'", field.first),
           [&] { set_field(*this, field.first, lowercase(field.second)); });
  }
}

Settings Contract::settings() const {
  Settings fields{
      {"operands", precision_text(operand_bits, operand_range, "stored")},
      {"acc", precision_text(accumulator_bits, accumulator_range, "f32")},
      {"acc-rounding", accumulator_may_truncate ? "any" : "nearest"},
      {"promote", std::to_string(promoted_after)},
      {"store", store_is_faithful ? "faithful" : "nearest"},
      {"fp8-overflow", std::string(overflow_names.at(static_cast<size_t>(fp8_overflow)))},
      {"fp8-store", fp8_through_f16 ? "through-f16" : "direct"},
      {"padding", padding_is_zeroed ? "zero" : "free"},
      {"subnormals", may_flush_subnormals ? "any" : "kept"},
      {"copy-flush", copies_flush_bf16 ? "bf16" : "none"},
      {"nonfinite", propagates_nonfinite ? "propagated" : "any"},
      {"function-nan", functions_keep_nan ? "propagated" : "any"},
      {"div-ulps", fmt::format("{}", division_ulps)},
      {"sqrt-ulps", fmt::format("{}", sqrt_ulps)},
      {"chain", std::to_string(longest_chain)}};
  for (const auto& [function, factor] : function_factors) {
    fields.emplace_back(std::string(function_prefix) + function, fmt::format("{}", factor));
  }
  return fields;
}

double Contract::underflow_error() const {
  const double min_normal = info(accumulator_range).min_normal;
  return may_flush(accumulator_range) ? min_normal : 2 * unit() * min_normal;
}

}  // namespace ulpgate
