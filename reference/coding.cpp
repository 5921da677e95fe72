#include "reference/coding.hpp"

#include <algorithm>
#include <span>

#include "core/float_math.hpp"
#include "core/simd/loop.hpp"
#include "core/text.hpp"
#include "reference/op.hpp"

namespace ulpgate {
namespace {

// Null for an input or a statistic. Results are numbered in the order of their nodes.
const Node* producer_of(const Graph& graph, TensorId id) {
  const auto found = std::ranges::lower_bound(graph.nodes, id, {}, &Node::dst);
  return found != graph.nodes.end() && found->dst() == id ? &*found : nullptr;
}

}  // namespace

Coding Coding::of(const Node& conversion) {
  return {conversion.input("src").value(), conversion.input("scale"),
          conversion.input("zero_point")};
}

Coding coding_of(const Graph& graph, const Node& node, std::string_view role) {
  Coding coding{node.input(role).value()};
  const Node* source = producer_of(graph, coding.codes);
  if (source != nullptr && source->op == "reorder") {
    coding = Coding::of(*source);
    source = producer_of(graph, coding.codes);
  }
  return source != nullptr && source->op == "dequantize" ? Coding::of(*source) : coding;
}

bool has_open_layout(const Graph& graph, TensorId id) {
  if (graph.tensors[id].kind != TensorKind::input || graph.tensors[id].stored_in) return false;
  return std::ranges::any_of(graph.nodes, [&](const Node& node) {
    return std::ranges::any_of(node.inputs, [&](const Port& port) {
      return op_of(node).leaves_layout_open(node, port.role) &&
             coding_of(graph, node, port.role).codes == id;
    });
  });
}

Extremes extremes_of(const View& parameter) {
  Extremes found{infinity, 0, infinity};
  const View walk = parameter.in_memory_order();
  StripOf<double> values;
  for (int64_t first = 0; first < walk.count(); first += strip_length) {
    const int64_t count = std::min(strip_length, walk.count() - first);
    walk.read(first, count, values.data());
    for (const double value : std::span(values.data(), count)) {
      if (value == 0) continue;
      found = {smaller(std::abs(value), found.least), larger(std::abs(value), found.largest),
               smaller(grain_of(value), found.grain)};
    }
  }
  return found;
}

std::optional<double> common_value(const Tensor& scale) {
  if (!scale.file.empty() || !scale.fill.starts_with("constant:")) return std::nullopt;
  const Spec fill = Spec::parse(scale.fill);
  const std::string* value = fill.find("value");
  return value != nullptr ? std::optional(parse_real(*value)) : std::nullopt;
}

bool scales_or_shifts(const Node& node) {
  return node.op.ends_with("quantize") && node.inputs.size() > 1;
}

std::optional<TensorId> dst_scale_of(const Graph& graph) {
  return ends_quantized(graph) ? graph.nodes.back().input("scale") : std::nullopt;
}

}  // namespace ulpgate
