#include "harness/contract_change.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

namespace ulpgate {
namespace {

Contract parse_contract(const std::string& text) {
  Contract contract;
  contract.apply(parse_settings(text));
  return contract;
}

bool covers(DType range, DType other) { return info(range).max >= info(other).max; }

// By key, whether `now` promises all that `before` does. A field that is not here counts as
// loosened by any change.
std::map<std::string, bool> kept_promises(const Contract& before, const Contract& now) {
  const auto terms_before_promotion = [](const Contract& contract) {
    return contract.promoted_after == 0 ? INT64_MAX : contract.promoted_after;
  };
  std::map<std::string, bool> kept{
      {"operands",
       now.operand_bits >= before.operand_bits && covers(now.operand_range, before.operand_range)},
      {"acc", now.accumulator_bits >= before.accumulator_bits &&
                  covers(now.accumulator_range, before.accumulator_range)},
      {"acc-rounding", !now.accumulator_may_truncate},
      {"promote", terms_before_promotion(now) <= terms_before_promotion(before)},
      {"store", !now.store_is_faithful},
      {"fp8-overflow", before.fp8_overflow == Fp8Overflow::any},
      {"fp8-store", !now.fp8_through_f16},
      {"padding", now.padding_is_zeroed},
      {"subnormals", !now.may_flush_subnormals},
      {"copy-flush", !now.copies_flush_bf16},
      {"nonfinite", now.propagates_nonfinite},
      {"function-nan", now.functions_keep_nan},
      {"div-ulps", now.division_ulps <= before.division_ulps},
      {"sqrt-ulps", now.sqrt_ulps <= before.sqrt_ulps},
      {"chain", now.longest_chain <= before.longest_chain}};
  for (const auto& [function, factor] : before.function_factors) {
    kept["accuracy." + function] = now.factor_of(function, INFINITY) <= factor;
  }
  return kept;
}

}  // namespace

std::string contract_text(const Contract& contract) {
  static const Settings usual = Contract().settings();
  Settings fields = contract.settings();
  std::erase_if(fields, [](const auto& field) { return std::ranges::contains(usual, field); });
  return to_string(fields);
}

std::string loosened_fields(const std::string& before, const std::string& now) {
  if (before == now) return "";
  const Contract earlier = parse_contract(before);
  const Contract later = parse_contract(now);
  std::map<std::string, std::pair<std::string, std::string>> values;
  for (const auto& [key, value] : earlier.settings()) values[key] = {value, "unstated"};
  for (const auto& [key, value] : later.settings()) {
    values.try_emplace(key, "unstated", "").first->second.second = value;
  }
  std::map<std::string, bool> kept = kept_promises(earlier, later);
  std::vector<std::string> loosened;
  for (const auto& [key, change] : values) {
    if (change.first == change.second || kept[key]) continue;
    loosened.push_back(fmt::format("{}={} (was {})", key, change.second, change.first));
  }
  return join(loosened, ", ");
}

}  // namespace ulpgate
