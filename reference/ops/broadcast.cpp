#include "core/error.hpp"
#include "reference/ops/movement.hpp"

namespace ulpgate {
namespace {

class Broadcast : public MovementOp {
 public:
  Broadcast()
      : MovementOp({.name = "broadcast",
                    .inputs = {"src"},
                    .outputs = {"dst"},
                    .attrs = {{"shape", AttrSpec::Type::integers}}}) {}

  TensorType infer(const Graph& graph, const Node& node, std::string_view /*role*/) const override {
    const Tensor& src = graph.input(node, "src");
    const Dims shape = node.attrs.integers("shape");
    if (broadcast_dims(src.dims, shape) != shape) {
      throw InputError("{} does not stretch to {}", to_string(src.dims), to_string(shape));
    }
    return {src.dtype, shape};
  }

  std::optional<int64_t> source_axis(const Graph& graph, const Node& node, const Port& input,
                                     int64_t dst_axis) const override {
    return aligned_axis(graph.tensors[input.tensor], graph.dst(node), dst_axis);
  }

  void evaluate(const Context& context, const Node& node,
                std::span<Sink* const> sinks) const override {
    const Dims& shape = context.graph.dst(node).dims;
    sinks[0]->open(all_axes(shape.size()));
    send_view(context, node, context.view(node, "src").broadcast(shape), 0, *sinks[0]);
  }

  // The first slice along each stretched axis stands for them all.
  std::optional<Preimage> preimage(const Reach& reach) const override {
    if (!reach.can_set("src")) return std::nullopt;
    return Preimage{[](View wanted, const Preimage::Claim& claim) {
      const std::optional<View> src = claim("src");
      if (!src) return;
      Dims dims = src->dims;
      dims.insert(dims.begin(), wanted.dims.size() - dims.size(), 1);
      wanted.dims = dims;
      copy(wanted, src->broadcast(dims));
    }};
  }
};

}  // namespace

const Op& broadcast_op() {
  static const Broadcast op;
  return op;
}

}  // namespace ulpgate
