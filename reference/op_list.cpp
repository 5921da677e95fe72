#include <algorithm>

#include "core/error.hpp"
#include "core/text.hpp"
#include "reference/op.hpp"

namespace ulpgate {

// One line per op. Each function is defined in the op's own file.
#define ULPGATE_OPS(OP) \
  OP(matmul)            \
  OP(reduce)            \
  OP(lnorm)             \
  OP(bnorm)             \
  OP(gnorm)             \
  OP(softmax)           \
  OP(eltwise)           \
  OP(lnorm_bwd)         \
  OP(bnorm_bwd)         \
  OP(softmax_bwd)       \
  OP(eltwise_bwd)       \
  OP(binary)            \
  OP(select)            \
  OP(accumulate)        \
  OP(quantize)          \
  OP(dequantize)        \
  OP(reorder)           \
  OP(reshape)           \
  OP(transpose)         \
  OP(broadcast)         \
  OP(concat)            \
  OP(gen_index)

#define ULPGATE_DECLARE(name) const Op& name##_op();
#define ULPGATE_ADDRESS(name) &name##_op(),

ULPGATE_OPS(ULPGATE_DECLARE)

std::span<const Op* const> all_ops() {
  static const std::vector<const Op*> ops{ULPGATE_OPS(ULPGATE_ADDRESS)};
  return ops;
}

void check_functions(const Contract& contract) {
  for (const auto& [name, factor] : contract.function_factors) {
    std::vector<std::string> known;
    for (const Op* op : all_ops())
      known.insert(known.end(), op->signature().functions.begin(), op->signature().functions.end());
    if (std::ranges::contains(known, name)) continue;
    throw InputError("contract field 'accuracy.{}': unknown function; expected one of {}", name,
                     join(known, ", "));
  }
}

bool has_attr(std::string_view op, std::string_view key) {
  return std::ranges::any_of(all_ops(), [&](const Op* known) {
    const Signature& signature = known->signature();
    return signature.name == op && std::ranges::contains(signature.attrs, key, &AttrSpec::key);
  });
}

const Op& find_op(std::string_view name) {
  for (const Op* op : all_ops()) {
    if (op->signature().name == name) return *op;
  }
  std::vector<std::string> names;
  for (const Op* op : all_ops()) names.emplace_back(op->signature().name);
  throw InputError("unknown op '{}'; expected one of {}", name, join(names, ", "));
}

}  // namespace ulpgate
