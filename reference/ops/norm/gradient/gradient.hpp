#pragma once

#include <string>
#include <vector>

#include "reference/ops/norm/norm.hpp"

namespace ulpgate {

// The signs of its diff_dst are random, which earns the sums a tighter limit.
constexpr std::string_view signs_fill = "signs";

// The backward pass of a norm over groups of n, from the statistics as they are given. With
//   r = 1 / sqrt(var + eps),  xhat = (src - mean) * r,  dy = mask ? diff_dst : 0,  g = dy * scale:
//   dst        = r * (g - sum(g) / n - xhat * sum(g * xhat) / n), the gradient of src;
//   diff_scale = sum(dy * xhat) and diff_shift = sum(dy), over all that shares the parameter;
//   diff_src1  = dy.
// An RMS norm lacks the first sum of dst, and one with global statistics lacks both.
class NormGradientOp : public Op {
 public:
  // `has_relu` adds mask and diff_src1, for a norm that was fused with relu, or with add and relu.
  NormGradientOp(std::string_view name, const NormOp& forward, bool has_relu);

  // The axes of src along which elements share their statistics, and their scale and shift.
  Dims group_axes(const Dims& src, const Node& node) const;
  Dims parameter_axes(const Dims& src, const Node& node) const;
  // The axes of src that the tensor in `role` has.
  Dims axes_of(std::string_view role, const Dims& src, const Node& node) const;
  // The tensor in `role`, repeated to the shape of src.
  View aligned(std::string_view role, const View& view, const Dims& src, const Node& node) const;

  TensorType infer(const Graph& graph, const Node& node, std::string_view role) const override;
  Dims combined_axes(const Graph& graph, const Node& node, const Port& input) const override;
  std::optional<int64_t> source_axis(const Graph& graph, const Node& node, const Port& input,
                                     int64_t dst_axis) const override;
  void evaluate(const Context& context, const Node& node,
                std::span<Sink* const> sinks) const override;
  void evaluate_empty(const Context& context, const Node& node,
                      std::span<Sink* const> sinks) const override;

  std::vector<std::string> standard_fills(const Graph& graph, const Node& node) const override;
  double plan_fill(const FillPlan& plan) const override;

  std::vector<Hypothesis> hypotheses(const Context& context, const Node& node) const override;
  std::optional<SumRig> sum_rig(const Graph& graph, const Node& node) const override;

 private:
  const NormOp& forward_;
};

// Whether mean and var were constants of the forward pass, so that no gradient flows through them.
inline bool has_global_stats(const Node& node) { return node.attrs.flag("global_stats"); }

// The fill `absorbed`, for the sums over each group, or else for those that run `across` groups.
void plan_absorbed_gradient(const FillPlan& plan, const Dims& axes,
                            const std::optional<Dims>& across);

inline bool has_parameter_gradients(const Node& node) {
  return node.output("diff_scale") || node.output("diff_shift");
}

}  // namespace ulpgate
