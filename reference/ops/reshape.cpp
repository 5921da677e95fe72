#include <algorithm>

#include "core/error.hpp"
#include "reference/ops/movement.hpp"

namespace ulpgate {
namespace {

class Reshape : public MovementOp {
 public:
  Reshape()
      : MovementOp({.name = "reshape",
                    .inputs = {"src"},
                    .outputs = {"dst"},
                    .attrs = {{"shape", AttrSpec::Type::integers}}}) {}

  void complete(const Graph& graph, Node& node) const override {
    Dims shape = node.attrs.integers("shape");
    const auto open = std::find(shape.begin(), shape.end(), -1);
    if (open == shape.end()) return;
    *open = 1;
    check_dims(shape);
    if (element_count(shape) == 0) throw InputError("beside an extent of 0, -1 could be anything");
    *open = ceil_div(graph.input(node, "src").count(), element_count(shape));
    node.attrs.values["shape"] = join(shape, ",");
  }

  TensorType infer(const Graph& graph, const Node& node, std::string_view /*role*/) const override {
    const Tensor& src = graph.input(node, "src");
    const Dims shape = node.attrs.integers("shape");
    check_dims(shape);
    if (element_count(shape) != src.count()) {
      throw InputError("{} has {} elements, but the new shape {} has {}", to_string(src.dims),
                       src.count(), to_string(shape), element_count(shape));
    }
    return {src.dtype, shape};
  }

  void evaluate(const Context& context, const Node& node,
                std::span<Sink* const> sinks) const override {
    sinks[0]->open(all_axes(context.graph.dst(node).dims.size()));
    send_view(context, node, context.view(node, "src"), 0, *sinks[0]);
  }

  std::optional<Preimage> preimage(const Reach& reach) const override {
    if (!reach.can_set("src")) return std::nullopt;
    return Preimage{[](const View& wanted, const Preimage::Claim& claim) {
      if (const auto src = claim("src"))
        map_values(wanted, *src, [](double y, int64_t) { return y; });
    }};
  }
};

}  // namespace

const Op& reshape_op() {
  static const Reshape op;
  return op;
}

}  // namespace ulpgate
