#pragma once

#include <optional>
#include <string_view>

#include "core/graph.hpp"
#include "core/view.hpp"

namespace ulpgate {

// How an operand is stored: as codes, with the parameters that turn them into numbers, if any.
struct Coding {
  TensorId codes;
  std::optional<TensorId> scale;
  std::optional<TensorId> zero_point;

  // The operands of a quantize or dequantize node.
  static Coding of(const Node& conversion);
};

// Looks back from an input of `node`, through one reorder, as far as a dequantize node.
Coding coding_of(const Graph& graph, const Node& node, std::string_view role);

// Whether a backend may choose the layout of this tensor: it is an input that is not in place, and
// holds the codes of an operand whose op leaves that open.
bool has_open_layout(const Graph& graph, TensorId id);

// Of the magnitudes in a scale or a zero point, zeros aside.
struct Extremes {
  double least;
  double largest;
  double grain;  // The finest
};

Extremes extremes_of(const View& parameter);

// The value of a scale that the case states as one number.
std::optional<double> common_value(const Tensor& scale);

// Whether the node is a conversion with a scale or a zero point.
bool scales_or_shifts(const Node& node);

inline bool ends_quantized(const Graph& graph) { return graph.nodes.back().op == "quantize"; }
// The scale that the graph's last result is divided by, if any.
std::optional<TensorId> dst_scale_of(const Graph& graph);

}  // namespace ulpgate
