#include "core/float_math.hpp"
#include "reference/pointwise.hpp"

namespace ulpgate {
namespace {

class Select : public PointwiseOp {
 public:
  Select()
      : PointwiseOp({.name = "select",
                     .inputs = {"cond", "src", "src1"},
                     .outputs = {"dst"},
                     .traits = {.chooser = "cond"}}) {}

  Formula formula(const Context& context, const Node& /*node*/) const override {
    return [nan_is_open = !context.contract.functions_keep_nan](std::span<const Estimates> in,
                                                                int64_t count, EstimateStrip& out) {
      simd_for(count, [cond = in[0], a = in[1], b = in[2], nan_is_open, &out](int64_t i) {
        const bool takes_a = cond.value[i] != 0;
        const bool is_in_doubt =
            ((cond.bound[i] > 0) & (cond.bound[i] >= std::abs(cond.value[i]))) |
            (nan_is_open & std::isnan(cond.value[i]));
        const double a_value = a.value[i], a_bound = a.bound[i];
        const double b_value = b.value[i], b_bound = b.bound[i];
        const double bound = takes_a ? a_bound : b_bound;
        out.value[i] = takes_a ? a_value : b_value;
        out.bound[i] = is_in_doubt ? infinity : bound;
      });
    };
  }

  std::vector<std::string> standard_fills(const Graph& /*graph*/,
                                          const Node& /*node*/) const override {
    return {"normal", "specials"};
  }

  // The other branch is taken to be a mask.
  std::optional<Preimage> preimage(const Reach& reach) const override {
    return by_formula(reach, reach.can_set_whole("src") ? "src" : "src1", std::identity());
  }

  double plan_fill(const FillPlan& plan) const override {
    if (Recipe* cond = plan.free("cond")) *cond = {.pattern = Pattern::integers(0, 1)};
    // The larger branch is often a mask's huge constant, which says nothing of the signal.
    return std::min(plan.magnitude("src"), plan.magnitude("src1"));
  }
};

}  // namespace

const Op& select_op() {
  static const Select op;
  return op;
}

}  // namespace ulpgate
