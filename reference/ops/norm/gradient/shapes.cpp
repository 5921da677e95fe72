#include <algorithm>

#include "core/error.hpp"
#include "reference/ops/norm/gradient/gradient.hpp"
#include "reference/ops/shape_rules.hpp"
#include "reference/ops/sparse_fill.hpp"

namespace ulpgate {
namespace {

Signature gradient_signature(std::string_view name, const NormOp& forward, bool has_relu) {
  Signature signature{
      .name = name,
      .inputs = {"src", "diff_dst", "scale?", "mean?", "var"},
      .outputs = {"dst", "diff_scale?", "diff_shift?"},
      .attrs = forward.signature().attrs,
      .fills = {{"varied", "normal, with a mean and a spread of its own for each group"},
                {signs_fill, "a diff_dst of -1, 0 and 1, in whose sums one lost term shows"},
                sparse_fill,
                {"witness", "a diff_dst of +-1 and a large cancelling pair: diff_shift is exact"},
                {"absorbed", "a large cancelling pair, and terms that a short accumulator misses"},
                {"near-eps", "a variance about the size of eps"}}};
  std::erase_if(signature.attrs, [](const AttrSpec& spec) { return spec.key == "training"; });
  signature.attrs.push_back({"global_stats", AttrSpec::Type::flag, "false"});
  if (has_relu) {
    signature.inputs.emplace_back("mask?");
    signature.outputs.emplace_back("diff_src1?");
  }
  return signature;
}

// The role of the forward op's tensor of the same shape.
std::string_view forward_role(std::string_view role) {
  if (role == "mean" || role == "var") return role;
  return role.ends_with("scale") || role.ends_with("shift") ? "scale" : "src";
}

}  // namespace

NormGradientOp::NormGradientOp(std::string_view name, const NormOp& forward, bool has_relu)
    : Op(gradient_signature(name, forward, has_relu)), forward_(forward) {}

Dims NormGradientOp::group_axes(const Dims& src, const Node& node) const {
  return forward_.shape(src, node).axes;
}

Dims NormGradientOp::parameter_axes(const Dims& src, const Node& node) const {
  return other_axes(forward_.shape(src, node).affine_axes, src.size());
}

Dims NormGradientOp::axes_of(std::string_view role, const Dims& src, const Node& node) const {
  return forward_.axes_of(forward_role(role), src, node);
}

View NormGradientOp::aligned(std::string_view role, const View& view, const Dims& src,
                             const Node& node) const {
  return forward_.aligned(forward_role(role), view, src, node);
}

TensorType NormGradientOp::infer(const Graph& graph, const Node& node,
                                 std::string_view role) const {
  const Tensor& src = graph.input(node, "src");
  for (const Port& port : node.inputs) {
    require_shape(graph, port, forward_.dims_of(forward_role(port.role), src.dims, node));
  }
  if (is_rms(node) == node.input("mean").has_value()) {
    throw InputError("{}", is_rms(node) ? "an RMS norm has no mean" : "input 'mean' is missing");
  }
  if (node.input("mask") && graph.input(node, "mask").dtype != DType::boolean) {
    throw InputError("mask must be bool, got {}", to_string(graph.input(node, "mask").dtype));
  }
  require_differentiable(graph, node);
  if (node.attrs.real("eps") < 0) throw InputError("eps must not be negative");
  return {forward_role(role) == "src" ? src.dtype : DType::f32,
          forward_.dims_of(forward_role(role), src.dims, node)};
}

Dims NormGradientOp::combined_axes(const Graph& graph, const Node& node, const Port& input) const {
  const Dims& dims = graph.input(node, "src").dims;
  if (forward_role(input.role) != "src") return {};
  if (!has_global_stats(node)) return group_axes(dims, node);
  return has_parameter_gradients(node) ? parameter_axes(dims, node) : Dims{};
}

std::optional<int64_t> NormGradientOp::source_axis(const Graph& graph, const Node& node,
                                                   const Port& input, int64_t dst_axis) const {
  return forward_.source_axis(graph, node, {std::string(forward_role(input.role)), input.tensor},
                              dst_axis);
}

const Op& lnorm_bwd_op() {
  static const NormGradientOp op("lnorm_bwd", layer_norm(), /*has_relu=*/false);
  return op;
}

const Op& bnorm_bwd_op() {
  static const NormGradientOp op("bnorm_bwd", batch_norm(), /*has_relu=*/true);
  return op;
}

}  // namespace ulpgate
