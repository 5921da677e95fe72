#include "core/error.hpp"
#include "reference/ops/movement.hpp"

namespace ulpgate {
namespace {

class Transpose : public MovementOp {
 public:
  Transpose()
      : MovementOp({.name = "transpose",
                    .inputs = {"src"},
                    .outputs = {"dst"},
                    .attrs = {{"perm", AttrSpec::Type::axes}}}) {}

  TensorType infer(const Graph& graph, const Node& node, std::string_view /*role*/) const override {
    const Tensor& src = graph.input(node, "src");
    const Dims perm = node.attrs.integers("perm");
    if (perm.size() != src.dims.size()) {
      throw InputError("perm must list the {} axes of {}, got {}", src.dims.size(),
                       to_string(src.dims), perm.size());
    }
    return {src.dtype, permute(src.dims, perm)};
  }

  std::optional<int64_t> source_axis(const Graph& /*graph*/, const Node& node,
                                     const Port& /*input*/, int64_t dst_axis) const override {
    return node.attrs.integers("perm")[dst_axis];
  }

  void evaluate(const Context& context, const Node& node,
                std::span<Sink* const> sinks) const override {
    const Dims perm = node.attrs.integers("perm");
    sinks[0]->open(all_axes(perm.size()));
    send_view(context, node, context.view(node, "src").permuted(perm), 0, *sinks[0]);
  }

  std::optional<Preimage> preimage(const Reach& reach) const override {
    if (!reach.can_set("src")) return std::nullopt;
    const Dims perm = reach.node.attrs.integers("perm");
    return Preimage{[perm](const View& wanted, const Preimage::Claim& claim) {
      if (const auto src = claim("src")) copy(wanted, src->permuted(perm));
    }};
  }
};

}  // namespace

const Op& transpose_op() {
  static const Transpose op;
  return op;
}

}  // namespace ulpgate
