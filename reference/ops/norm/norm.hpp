#pragma once

#include <functional>
#include <string>
#include <vector>

#include "reference/op.hpp"

namespace ulpgate {

// The fills that keep each MomentPromise.
constexpr std::string_view exact_sum_fill = "exact-sum";
constexpr std::string_view exact_moments_fill = "exact-moments";

// Which elements share their statistics, and how scale and shift line up with src.
struct NormShape {
  Dims axes;
  Dims affine_axes;  // Those of src along which scale and shift vary
  // Along this axis, which comes before all of `axes`, each run of `pool` indices shares them too.
  int64_t pooled_axis = no_axis;
  int64_t pool = 1;

  bool is_pooled() const { return pooled_axis != no_axis; }
  // How many elements share their statistics.
  int64_t members(const Dims& src) const { return count_along(src, axes) * pool; }
  // A view of src's shape with the pooled axis cut in two, so that a group is all along some axes.
  View cut(const View& view) const;
  Dims cut_axes() const;
  // Calls patch_groups for the groups of such a view.
  void patch(const View& view,
             const std::function<void(const View&, int64_t, int64_t)>& edit) const;
};

// dst = scale * (src - mean) / sqrt(var + eps) + shift. The norms differ in shape alone.
class NormOp : public Op {
 public:
  NormOp(std::string_view name, std::vector<AttrSpec> attrs);

  virtual NormShape shape(const Dims& src, const Node& node) const = 0;

  TensorType infer(const Graph& graph, const Node& node, std::string_view role) const override;
  Dims combined_axes(const Graph& graph, const Node& node, const Port& input) const override;
  std::optional<int64_t> source_axis(const Graph& graph, const Node& node, const Port& input,
                                     int64_t dst_axis) const override;
  void evaluate(const Context& context, const Node& node,
                std::span<Sink* const> sinks) const override;

  std::vector<std::string> standard_fills(const Graph& graph, const Node& node) const override;
  bool can_be_exact(std::string_view role, std::string_view fill) const override;
  double plan_fill(const FillPlan& plan) const override;
  std::optional<Preimage> preimage(const Reach& reach) const override;

  // The axes of src that the tensor in `role` has.
  Dims axes_of(std::string_view role, const Dims& src, const Node& node) const;
  Dims dims_of(std::string_view role, const Dims& src, const Node& node) const;
  // The tensor in `role`, repeated to the shape of src. Not for pooled statistics.
  View aligned(std::string_view role, const View& view, const Dims& src, const Node& node) const;

  std::vector<Hypothesis> hypotheses(const Context& context, const Node& node) const override;
  std::optional<SumRig> sum_rig(const Graph& graph, const Node& node) const override;
};

const NormOp& layer_norm();
const NormOp& batch_norm();

// Those below `rank` that are not in `axes`.
Dims other_axes(const Dims& axes, size_t rank);

// Whether the mean is taken to be 0.
bool is_rms(const Node& node);
// As the f32 that a kernel gets.
inline double eps_of(const Node& node) { return static_cast<float>(node.attrs.real("eps")); }

}  // namespace ulpgate
