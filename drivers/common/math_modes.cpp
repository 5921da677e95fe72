#include "drivers/common/math_modes.hpp"

#include <algorithm>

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

// The type in which a node's operand is stored, before any dequantization.
DType stored_type(const Graph& graph, TensorId id) {
  for (const Node& node : graph.nodes) {
    if (node.op == "dequantize" && node.dst() == id) return graph.input(node, "src").dtype;
  }
  return graph.tensors[id].dtype;
}

// Only f32 values may be cut, and those that come from integers only if the node says so.
bool may_cut(const Graph& graph, const Node& matmul, std::string_view role) {
  const TensorId id = matmul.input(role).value();
  if (!info(stored_type(graph, id)).is_float) return matmul.attrs.flag("fpmath_ints");
  return graph.tensors[id].dtype == DType::f32;
}

}  // namespace

Settings allowed_by_math_modes(const Graph& graph) {
  std::string operands;
  std::string accumulator;
  for (const Node& node : graph.nodes) {
    if (node.op != "matmul") continue;
    const std::string& fpmath = node.attrs.text("fpmath");
    if (fpmath != "strict" && (may_cut(graph, node, "src") || may_cut(graph, node, "wei"))) {
      loosen(operands, fpmath == "any" ? "bf16" : fpmath);
    }

    // The two open modes may keep partial sums in the type of src or of the stored result.
    const std::string& acc_mode = node.attrs.text("acc_mode");
    loosen(accumulator, acc_mode);
    if (acc_mode != "relaxed" && acc_mode != "any") continue;
    const DType src = stored_type(graph, node.inputs.front().tensor);
    for (const DType dtype : {src, graph.dst(node).dtype, graph.dst(graph.nodes.back()).dtype}) {
      loosen(accumulator, to_string(dtype));
    }
  }
  Settings changes;
  if (!operands.empty()) changes.emplace_back("operands", operands);
  if (!accumulator.empty()) changes.emplace_back("acc", accumulator);
  return changes;
}

}  // namespace ulpgate
