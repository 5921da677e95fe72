#include <numeric>

#include "reference/ops/movement.hpp"

namespace ulpgate {
namespace {

class GenIndex : public MovementOp {
 public:
  GenIndex()
      : MovementOp({.name = "gen_index",
                    .inputs = {"src"},
                    .outputs = {"dst"},
                    .attrs = {{"axis", AttrSpec::Type::axis}},
                    .traits = {.reads_values = false}}) {}

  TensorType infer(const Graph& graph, const Node& node, std::string_view /*role*/) const override {
    return {DType::s32, graph.input(node, "src").dims};
  }

  void evaluate(const Context& context, const Node& node,
                std::span<Sink* const> sinks) const override {
    const Dims& dims = context.graph.dst(node).dims;
    const int64_t axis = node.attrs.integer("axis");
    std::vector<double> indices(dims[axis]);
    std::iota(indices.begin(), indices.end(), 0.0);
    View source{DType::f64, dims, Dims(dims.size()), reinterpret_cast<std::byte*>(indices.data())};
    source.strides[axis] = 1;
    sinks[0]->open(all_axes(dims.size()));
    send_view(context, node, source, 0, *sinks[0]);
  }

  bool is_exact(const Graph& graph, const Node& node) const override {
    return graph.dst(node).dtype == DType::s32;
  }

  std::vector<std::string> standard_fills(const Graph& /*graph*/,
                                          const Node& /*node*/) const override {
    return {"normal"};
  }
};

}  // namespace

const Op& gen_index_op() {
  static const GenIndex op;
  return op;
}

}  // namespace ulpgate
