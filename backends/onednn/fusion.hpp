#pragma once

#include <optional>
#include <span>

#include "core/graph.hpp"

namespace ulpgate::onednn {

// The nodes that one primitive stands for: an op, and those that become its attributes.
struct Fusion {
  std::span<const Node> decoders;  // Each dequantizes an input of `node`
  const Node* node = nullptr;
  const Node* result_scale = nullptr;  // A dequantize of the result, for softmax and lnorm
  std::span<const Node> post_ops;
  const Node* encoder = nullptr;  // The quantize at the end
  const Node* last = nullptr;
  bool is_whole_graph = true;

  static Fusion of(const Node& alone) {
    return {.node = &alone, .last = &alone, .is_whole_graph = false};
  }
  bool has_scales() const { return !decoders.empty() || result_scale || encoder; }
  // nullptr if no decoder writes `edge`.
  const Node* decoder_of(TensorId edge) const;
  // The tensor from which an input of `node` is decoded, or else that input.
  TensorId stored(TensorId input) const;
};

// Nothing if the graph is more than one primitive.
std::optional<Fusion> fusion_of(const Graph& graph);

}  // namespace ulpgate::onednn
