#include <algorithm>

#include "core/error.hpp"
#include "reference/groups.hpp"
#include "reference/ops/norm/norm.hpp"
#include "reference/ops/shape_rules.hpp"

namespace ulpgate {
namespace {

using Type = AttrSpec::Type;
constexpr auto if_standard = OwnFill::Steered::if_standard;

class LayerNorm : public NormOp {
 public:
  LayerNorm()
      : NormOp("lnorm", {{"axis", Type::axis, "-1"},
                         {"eps", Type::real, "1e-5"},
                         {"rms", Type::flag, "false"}}) {}

  NormShape shape(const Dims& src, const Node& node) const override {
    const Dims axes = other_axes(all_axes(node.attrs.integer("axis")), src.size());
    return {axes, axes};
  }
};

class BatchNorm : public NormOp {
 public:
  BatchNorm()
      : NormOp("bnorm", {{"axis", Type::axis, "1"},
                         {"eps", Type::real, "1e-5"},
                         {"training", Type::flag, "false"}}) {}

  NormShape shape(const Dims& src, const Node& node) const override {
    const Dims channel{node.attrs.integer("axis")};
    return {other_axes(channel, src.size()), channel};
  }
};

}  // namespace

View NormShape::cut(const View& view) const {
  if (!is_pooled()) return view;
  View halves = view;
  halves.dims.insert(halves.dims.begin() + pooled_axis, view.dims[pooled_axis] / pool);
  halves.strides.insert(halves.strides.begin() + pooled_axis, view.strides[pooled_axis] * pool);
  halves.dims[pooled_axis + 1] = pool;
  return halves;
}

Dims NormShape::cut_axes() const {
  if (!is_pooled()) return axes;
  Dims moved{pooled_axis + 1};
  for (const int64_t axis : axes) moved.push_back(axis + 1);
  return moved;
}

void NormShape::patch(const View& view,
                      const std::function<void(const View&, int64_t, int64_t)>& edit) const {
  patch_groups(cut(view), cut_axes(), edit);
}

NormOp::NormOp(std::string_view name, std::vector<AttrSpec> attrs)
    : Op({.name = name,
          .inputs = {"src", "scale?", "shift?", "mean?", "var?"},
          .outputs = {"dst", "mean?", "var?"},
          .attrs = std::move(attrs),
          .fills = {
              {"varied", "normal, with a mean and a spread of its own for each group"},
              {exact_sum_fill, "a large integer plus -1, 0 or 1, which a one-pass variance loses",
               true, if_standard},
              {exact_moments_fill, "small integers with a whole mean: only the division rounds",
               true, if_standard},
              {"near-eps", "a variance about the size of eps", true, if_standard},
              {"comb", "few terms, whose places rotate until each has had one", false,
               if_standard}}}) {}

Dims other_axes(const Dims& axes, size_t rank) {
  Dims others = all_axes(rank);
  std::erase_if(others, [&](int64_t axis) { return (axis_set(axes) >> axis & 1) != 0; });
  return others;
}

bool is_rms(const Node& node) {
  return node.attrs.values.contains("rms") && node.attrs.flag("rms");
}

Dims NormOp::axes_of(std::string_view role, const Dims& src, const Node& node) const {
  if (role == "src" || role == "dst") return all_axes(src.size());
  const NormShape norm = shape(src, node);
  return role == "scale" || role == "shift" ? norm.affine_axes : other_axes(norm.axes, src.size());
}

Dims NormOp::dims_of(std::string_view role, const Dims& src, const Node& node) const {
  const NormShape norm = shape(src, node);
  Dims whole = src;
  if (norm.is_pooled() && (role == "mean" || role == "var")) whole[norm.pooled_axis] /= norm.pool;
  const Dims dims = permute(whole, axes_of(role, src, node));
  return dims.empty() ? Dims{1} : dims;
}

View NormOp::aligned(std::string_view role, const View& view, const Dims& src,
                     const Node& node) const {
  View repeated{view.dtype, src, Dims(src.size()), view.data};
  const Dims axes = axes_of(role, src, node);
  for (size_t i = 0; i < axes.size(); ++i) repeated.strides[axes[i]] = view.strides[i];
  return repeated;
}

TensorType NormOp::infer(const Graph& graph, const Node& node, std::string_view role) const {
  const Tensor& src = graph.input(node, "src");
  for (const Port& port : node.inputs) {
    require_shape(graph, port, dims_of(port.role, src.dims, node));
  }
  const bool has_mean = node.input("mean").has_value();
  const bool has_var = node.input("var").has_value();
  if (is_rms(node) && (has_mean || role == "mean")) throw InputError("an RMS norm has no mean");
  if (!is_rms(node) && has_mean != has_var) throw InputError("give both mean and var, or neither");
  if (has_var && role != "dst") throw InputError("{} is an input here, so it is no output", role);
  if (node.attrs.real("eps") < 0) throw InputError("eps must not be negative");
  return {role == "dst" && info(src.dtype).is_float ? src.dtype : DType::f32,
          dims_of(role, src.dims, node)};
}

Dims NormOp::combined_axes(const Graph& graph, const Node& node, const Port& input) const {
  if (input.role != "src" || node.input("var")) return {};
  NormShape norm = shape(graph.tensors[input.tensor].dims, node);
  if (norm.is_pooled()) norm.axes.insert(norm.axes.begin(), norm.pooled_axis);
  return norm.axes;
}

std::optional<int64_t> NormOp::source_axis(const Graph& graph, const Node& node, const Port& input,
                                           int64_t dst_axis) const {
  if (dst_axis == shape(graph.dst(node).dims, node).pooled_axis) return std::nullopt;
  const Dims axes = axes_of(input.role, graph.dst(node).dims, node);
  const auto found = std::find(axes.begin(), axes.end(), dst_axis);
  return found == axes.end() ? no_axis : found - axes.begin();
}

const NormOp& layer_norm() {
  static const LayerNorm op;
  return op;
}

const NormOp& batch_norm() {
  static const BatchNorm op;
  return op;
}

const Op& lnorm_op() { return layer_norm(); }
const Op& bnorm_op() { return batch_norm(); }

}  // namespace ulpgate
