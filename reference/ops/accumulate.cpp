#include <cfloat>

#include "core/float_math.hpp"
#include "reference/pointwise.hpp"

namespace ulpgate {
namespace {

class Accumulate : public PointwiseOp {
 public:
  Accumulate()
      : PointwiseOp({.name = "accumulate",
                     .inputs = {"src", "old"},
                     .outputs = {"dst"},
                     .attrs = {{"scale", AttrSpec::Type::real, "1"},
                               {"zero_point", AttrSpec::Type::real, "0"}}}) {}

  // The product may be rounded before it is added. A matmul that starts its sum from the old value
  // allows for that in its own bound.
  Formula formula(const Context& /*context*/, const Node& node) const override {
    const double scale = static_cast<float>(node.attrs.real("scale"));
    const double zero_point = node.attrs.real("zero_point");
    const double error = std::abs(scale) == binade(scale) ? 0 : f32_unit;
    return [=](std::span<const Estimates> in, int64_t count, EstimateStrip& out) {
      simd_for(count, [=, src = in[0], old = in[1], &out](int64_t i) {
        const double centred = old.value[i] - zero_point;
        const double term = scale * centred;
        const double size = std::abs(term);
        const double rounding = size > FLT_MAX          ? infinity
                                : size < f32_min_normal ? size
                                                        : error * size;
        const double bound =
            src.bound[i] + std::abs(scale) * (old.bound[i] + f32_rounding(centred)) + rounding;
        out.value[i] = src.value[i] + term;
        out.bound[i] = is_finite(out.value[i]) ? bound : 0;
      });
    };
  }

  // Whole numbers keep a witness exact, with the usual scales.
  double plan_fill(const FillPlan& plan) const override {
    Pattern whole = Pattern::integers(-3, 3);
    whole.scale = 4;
    if (plan.fill == "witness") plan.set("old", whole);
    return PointwiseOp::plan_fill(plan);
  }

  std::vector<std::string> standard_fills(const Graph& /*graph*/,
                                          const Node& /*node*/) const override {
    return {"normal", "specials"};
  }

  std::vector<Hypothesis> hypotheses(const Context& context, const Node& node) const override {
    std::vector<Hypothesis> list;
    for (const std::string scale : {"1", "0"}) {
      list.push_back({{"attribute-ignored",
                       "scale is taken as " + scale + ", not " + node.attrs.text("scale")},
                      with_attribute(context, node, "scale", scale)});
    }
    return list;
  }
};

}  // namespace

const Op& accumulate_op() {
  static const Accumulate op;
  return op;
}

}  // namespace ulpgate
