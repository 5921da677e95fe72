#include "drivers/common/math_modes.hpp"

#include <algorithm>
#include <vector>

namespace ulpgate {
namespace {

// A graph has one contract, so the loosest precision that any node may use decides.
void loosen(std::string& precision, std::string_view other) {
  const auto rank = [](std::string_view name) {
    const auto loosest_last = {"tf32", "f16", "bf16"};
    const auto* found = std::ranges::find(loosest_last, name);
    return found == loosest_last.end() ? -1 : found - loosest_last.begin();
  };
  if (rank(other) > rank(precision)) precision = other;
}

// For each tensor, the type in which its values are stored, before any dequantization.
std::vector<DType> stored_types(const Graph& graph) {
  std::vector<DType> types;
  for (const Tensor& tensor : graph.tensors) types.push_back(tensor.dtype);
  for (const Node& node : graph.nodes) {
    if (node.op == "dequantize") types[node.dst()] = graph.input(node, "src").dtype;
  }
  return types;
}

}  // namespace

Settings allowed_by_math_modes(const Graph& graph) {
  std::string operands;
  std::string accumulator;
  const std::vector<DType> stored = stored_types(graph);
  for (const Node& node : graph.nodes) {
    if (node.op != "matmul") continue;
    // Only f32 values may be cut, and those that come from integers only if the node says so.
    const auto may_cut = [&](std::string_view role) {
      return info(stored[*node.input(role)]).is_float ? graph.input(node, role).dtype == DType::f32
                                                      : node.attrs.flag("fpmath_ints");
    };
    const std::string& fpmath = node.attrs.text("fpmath");
    if (may_cut("src") || may_cut("wei")) loosen(operands, fpmath == "any" ? "bf16" : fpmath);

    // The two open modes may keep partial sums in the type of src or of the stored result.
    const std::string& acc_mode = node.attrs.text("acc_mode");
    loosen(accumulator, acc_mode);
    if (acc_mode != "relaxed" && acc_mode != "any") continue;
    const DType src = stored[*node.input("src")];
    for (const DType dtype : {src, graph.dst(node).dtype, graph.result().dtype}) {
      loosen(accumulator, to_string(dtype));
    }
  }
  Settings changes;
  if (!operands.empty()) changes.emplace_back("operands", operands);
  if (!accumulator.empty()) changes.emplace_back("acc", accumulator);
  return changes;
}

}  // namespace ulpgate
