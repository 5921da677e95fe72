#pragma once

#include <span>
#include <string_view>

#include "backends/onednn/fusion.hpp"
#include "backends/onednn/program.hpp"

namespace ulpgate::onednn {

// One node with its scales and post-ops, on their way to becoming a primitive.
class Call {
 public:
  Call(const Graph& whole, const Fusion& fusion);

  const Graph& graph;
  const Node& node;
  std::span<const Node> post_ops;  // An op that takes some as flags drops them from here
  const Operand dst;               // Of the last node
  Program program;
  Arguments arguments;

  // As it is stored, before any dequantization.
  Operand input(std::string_view role) const { return input(node, role); }
  Operand input(const Node& of, std::string_view role) const;
  // With the rank of dst: oneDNN broadcasts only between tensors of one rank.
  Operand aligned(std::string_view role) const { return input(role).with_rank(dst.dims.size()); }
  // What a primitive is told beforehand of a tensor whose `runtime_axes` come only with its memory.
  Desc planned(const Operand& operand, int64_t runtime_axes) const;

  // An input in a descriptor that a primitive chose: straight from ulpgate where that is a layout
  // and no more, or else a copy. Nothing if no reorder leads there.
  std::optional<Operand> packed(const Operand& operand, const Desc& desc);

  // Holds the scales, zero points and post-ops, and adds their operands to `arguments`.
  Attributes attributes();
  // Adds `kernel` to the program, with `arguments` and these.
  void add(const KernelDesc& kernel, Arguments more, const std::string& prefix = "");
  // For a primitive that wants src and dst alike. Where they differ, it works in the wider type
  // between reorders, so the result is still rounded once.
  void add_uniform(const Operand& src, const Operand& to,
                   const std::function<KernelDesc(const Desc& data)>& describe_for);

 private:
  void append(dnnl::post_ops& list, const Node& post_op);
  void append_sum(dnnl::post_ops& list, const Node& sum) const;
  void add_input_scales(Attributes& attributes, dnnl::post_ops& list);
  void add_dst_scales(Attributes& attributes, dnnl::post_ops& list);
  void add_conversion(Attributes& attributes, dnnl::post_ops& list, const Node& conversion,
                      int argument);

  Fusion fusion_;
};

void add_matmul(Call& call);
void add_lnorm(Call& call);
void add_bnorm(Call& call);
void add_gnorm(Call& call);

// Throws Unsupported.
backend::NamedKernel prepare_primitive(const Graph& graph, const Fusion& fusion);

}  // namespace ulpgate::onednn
