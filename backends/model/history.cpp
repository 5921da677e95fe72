#include "backends/model/history.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace ulpgate::model {
namespace {

// The input that a library would pack once and keep.
std::string_view weights_role(const Operands& operands) {
  return operands.inputs.contains("wei") ? "wei" : "scale";
}

std::string first_bytes(const Storage& tensor, size_t count) {
  return {reinterpret_cast<const char*>(tensor.data), count};
}

std::string all_bytes(const Storage& tensor) { return first_bytes(tensor, tensor.bytes()); }

std::string head_bytes(const Storage& tensor) {
  return first_bytes(tensor, std::min<size_t>(256, tensor.bytes() / 2));
}

std::string address(const Storage& tensor) {
  return std::to_string(reinterpret_cast<uintptr_t>(tensor.data));
}

// A cache of one entry, whose key leaves out something that the entry depends on.
struct Cache {
  Fault in_any_kernel;
  Fault in_fused_kernel;
  std::string (*key_of)(const Storage& tensor);
  bool holds_result;  // Keyed on src. Otherwise it holds the weights, and is keyed on them
};

constexpr Cache caches[] = {
    {"result-cached-by-src", "fused-result-cached-by-src", all_bytes, true},
    {"weights-cached-by-prefix", "fused-weights-cached-by-prefix", head_bytes, false},
    {"weights-cached-by-address", "fused-weights-cached-by-address", address, false},
};

// A kernel that gets the old inputs gives the old result.
void consult(const Cache& cache, const Step& step, Operands& operands, History& history) {
  const std::string_view keyed = cache.holds_result ? "src" : weights_role(operands);
  if (!operands.inputs.contains(keyed)) return;
  std::string key = step.node.op;
  for (const auto& [role, tensor] : operands.inputs) {
    key += fmt::format(" {} {}", role, to_string(tensor.dtype));
    for (const int64_t extent : tensor.dims) key += fmt::format("x{}", extent);
  }
  key += " " + cache.key_of(operands.inputs.find(keyed)->second);
  const bool is_hit = key == history.cache_key;
  history.cache_key = std::move(key);
  for (auto& [role, tensor] : operands.inputs) {
    if (!cache.holds_result && role != keyed) continue;
    if (!is_hit) history.cached_inputs[role] = tensor.clone();
    tensor = history.cached_inputs.at(role);
  }
}

// A vector load that ignores the low bits of its address. What lies before the tensor reads as 0.
void round_address_down(Storage& tensor) {
  const size_t early = std::min(reinterpret_cast<uintptr_t>(tensor.data) % 16, tensor.bytes());
  if (early == 0) return;
  Storage shifted = Storage::allocate(tensor.dtype, tensor.dims, tensor.layout);
  std::memcpy(shifted.data + early, tensor.data, tensor.bytes() - early);
  tensor = std::move(shifted);
}

}  // namespace

void swap_inputs(const Arithmetic& arithmetic, const Step& step, Operands& operands,
                 History& history) {
  const auto strikes = [&](Fault in_any_kernel, Fault in_fused_kernel) {
    return arithmetic.has(in_any_kernel) || (step.is_fused && arithmetic.has(in_fused_kernel));
  };
  for (const Cache& cache : caches) {
    if (strikes(cache.in_any_kernel, cache.in_fused_kernel))
      consult(cache, step, operands, history);
  }
  if (strikes("src-must-be-aligned", "fused-src-must-be-aligned")) {
    if (operands.inputs.contains("src")) round_address_down(operands.inputs.at("src"));
  }
}

void spoil_call(const Call& call, bool is_first_of_plan, History& history) {
  const bool is_second = ++history.fused_calls % 2 == 0;
  if ((is_first_of_plan && call.has("fused-nan-on-first-call")) ||
      (is_second && call.has("fused-nan-on-every-second-call"))) {
    std::vector<float> nans(call.dst().count(), NAN);
    call.store(call.dst(), 0, std::span(nans));
  }
}

}  // namespace ulpgate::model
