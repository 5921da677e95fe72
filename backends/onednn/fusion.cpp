#include "backends/onednn/fusion.hpp"

#include <algorithm>

#include "backends/common/chain.hpp"

namespace ulpgate::onednn {
namespace {

bool is_conversion(const Node& node) { return node.op == "reorder" || node.op == "dequantize"; }
bool scales_result(const Node& node) { return node.op == "softmax" || node.op == "lnorm"; }

bool scales_inputs(const Node& node) {
  return node.op == "matmul" || node.op == "reorder" ||
         (node.op == "binary" && node.attrs.text("alg") != "prelu");
}

bool scales_dst(const Node& node) {
  return node.op == "matmul" || is_conversion(node) || scales_result(node);
}

// A primitive does not round the decoded values.
bool decodes_for(const Graph& graph, const Node& decoder, const Node& node) {
  const Tensor& edge = graph.dst(decoder);
  const auto is_given = [&](const Port& port) {
    return graph.tensors[port.tensor].kind == TensorKind::input;
  };
  return decodes_widely(graph, decoder) && edge.kind == TensorKind::inner &&
         node.input("bias") != decoder.dst() &&
         std::ranges::count(node.inputs, decoder.dst(), &Port::tensor) == 1 &&
         std::ranges::all_of(decoder.inputs, is_given);
}

}  // namespace

const Node* Fusion::decoder_of(TensorId edge) const {
  const auto found = std::ranges::find(decoders, edge, &Node::dst);
  return found == decoders.end() ? nullptr : &*found;
}

TensorId Fusion::stored(TensorId input) const {
  const Node* decoder = decoder_of(input);
  return decoder == nullptr ? input : decoder->input("src").value();
}

std::optional<Fusion> fusion_of(const Graph& graph) {
  const std::span<const Node> nodes = graph.nodes;
  auto next = std::ranges::find_if(nodes, [](const Node& node) { return node.op != "dequantize"; });
  if (next == nodes.end() || !scales_inputs(*next)) next = nodes.begin();
  Fusion fusion{.decoders = {nodes.begin(), next}, .node = &*next, .last = &nodes.back()};
  for (const Node& decoder : fusion.decoders) {
    if (!decodes_for(graph, decoder, *fusion.node)) return std::nullopt;
  }

  const auto follows = [&] {
    return next != nodes.end() && backend::follows(graph, *next, next[-1]);
  };
  ++next;
  if (follows() && next->op == "dequantize" && scales_result(*fusion.node)) {
    fusion.result_scale = &*next++;
  }
  const auto first_post_op = next;
  while (follows() && backend::is_post_op(*next)) ++next;
  fusion.post_ops = {first_post_op, next};
  if (follows() && next->op == "quantize" && scales_dst(*fusion.node)) fusion.encoder = &*next++;
  return next == nodes.end() ? std::optional(fusion) : std::nullopt;
}

}  // namespace ulpgate::onednn
