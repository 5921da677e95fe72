#include <algorithm>

#include "reference/coding.hpp"
#include "reference/ops/movement.hpp"
#include "reference/ops/quantize/quantize.hpp"
#include "reference/pointwise.hpp"

namespace ulpgate {
namespace {

class Reorder : public PointwiseOp {
 public:
  Reorder()
      : PointwiseOp({.name = "reorder",
                     .inputs = {"src"},
                     .outputs = {"dst"},
                     .attrs = {{"runtime", AttrSpec::Type::integer, "0"}},
                     .fills = {{"halfway", "values midway between two of dst's"}}}) {}

  Formula formula(const Context& /*context*/, const Node& /*node*/) const override {
    return [](std::span<const Estimates> in, int64_t count, EstimateStrip& out) {
      std::copy_n(in[0].value, count, out.value.data());
      std::copy_n(in[0].bound, count, out.bound.data());
    };
  }

  bool is_exact(const Graph& graph, const Node& node) const override {
    return keeps_type(graph, node);
  }

  std::vector<std::string> standard_fills(const Graph& graph, const Node& node) const override {
    if (std::ranges::any_of(graph.nodes, scales_or_shifts)) return conversion_fills(graph, node);
    std::vector<std::string> fills = movement_fills(graph, node);
    if (narrows_floats(graph, node)) fills.emplace_back("halfway");
    return fills;
  }

  double plan_fill(const FillPlan& plan) const override {
    if (plan.fill == "halfway") plan_cast_ties(plan);
    return PointwiseOp::plan_fill(plan);
  }

  std::optional<Preimage> preimage(const Reach& reach) const override {
    return by_formula(reach, "src", std::identity());
  }
};

}  // namespace

const Op& reorder_op() {
  static const Reorder op;
  return op;
}

}  // namespace ulpgate
