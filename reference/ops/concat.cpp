#include <algorithm>

#include "core/error.hpp"
#include "reference/ops/movement.hpp"

namespace ulpgate {
namespace {

class Concat : public MovementOp {
 public:
  Concat()
      : MovementOp({.name = "concat",
                    .inputs = {"src*"},
                    .outputs = {"dst"},
                    .attrs = {{"axis", AttrSpec::Type::axis}}}) {}

  TensorType infer(const Graph& graph, const Node& node, std::string_view /*role*/) const override {
    const int64_t axis = node.attrs.integer("axis");
    const Tensor& first = graph.input(node, "src0");
    Dims dims = first.dims;
    int64_t total = 0;
    for (const Port& port : node.inputs) {
      const Dims& part = graph.tensors[port.tensor].dims;
      if (part.size() == dims.size()) dims[axis] = part[axis];
      if (part != dims) {
        throw InputError("shapes {} and {} differ outside axis {}", to_string(first.dims),
                         to_string(part), axis);
      }
      total += part[axis];
    }
    dims[axis] = total;
    return {first.dtype, dims};
  }

  void evaluate(const Context& context, const Node& node,
                std::span<Sink* const> sinks) const override {
    // With the joined axis outermost, the inputs simply follow each other.
    Dims order = all_axes(context.graph.dst(node).dims.size());
    const auto axis = order.begin() + node.attrs.integer("axis");
    std::rotate(order.begin(), axis, axis + 1);
    sinks[0]->open(order);
    int64_t first = 0;
    for (const Port& port : node.inputs) {
      const View part = context.views[port.tensor].permuted(order);
      send_view(context, node, part, first, *sinks[0]);
      first += part.count();
    }
  }

  std::optional<Preimage> preimage(const Reach& reach) const override {
    const auto can_set = [&](const Port& port) { return reach.can_set(port.role); };
    if (std::ranges::none_of(reach.node.inputs, can_set)) return std::nullopt;
    return Preimage{[&graph = reach.graph, &node = reach.node](const View& wanted,
                                                               const Preimage::Claim& claim) {
      const int64_t axis = node.attrs.integer("axis");
      int64_t first = 0;
      for (const Port& port : node.inputs) {
        const int64_t extent = graph.tensors[port.tensor].dims[axis];
        if (const auto part = claim(port.role)) copy(wanted.sliced(axis, first, extent), *part);
        first += extent;
      }
    }};
  }

  void evaluate_empty(const Context& context, const Node& node,
                      std::span<Sink* const> sinks) const override {
    evaluate(context, node, sinks);
  }
};

}  // namespace

const Op& concat_op() {
  static const Concat op;
  return op;
}

}  // namespace ulpgate
