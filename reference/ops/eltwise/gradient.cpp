#include <algorithm>
#include <cfloat>
#include <functional>

#include "core/error.hpp"
#include "core/float_math.hpp"
#include "core/parallel.hpp"
#include "reference/ops/eltwise/derivatives.hpp"
#include "reference/ops/eltwise/function_op.hpp"
#include "reference/ops/shape_rules.hpp"

namespace ulpgate {
namespace {

// dst = diff_dst * slope. The slope has its own error, and the product's factors may meet in any
// order, which adds a few roundings and lets a step underflow.
class Rule {
 public:
  Rule(const Contract& contract, const Node& node)
      : derivative_(*find_derivative(node.attrs.text("alg"))),
        map_(node.input("src") ? derivative_.of_argument : derivative_.of_result),
        coefficients_(coefficients_of(node)),
        keeps_nan_(contract.functions_keep_nan && !derivative_.has_branches) {
    // A function that is stated to be less accurate passes that on.
    const Function& function = function_of(node);
    const double stated = contract.factor_of(function.name, function.factor);
    unit_ = f32_unit * std::max({1.0, function.factor > 0 ? stated / function.factor : 1,
                                 contract.division_ulps / 2, contract.sqrt_ulps / 2});
  }

  void operator()(std::span<const Estimates> in, int64_t count, EstimateStrip& out) const {
    const Estimates x = in[0];
    const Estimates dy = in[1];
    map_(x.value, count, coefficients_, out);
    simd_for(count, [&out, unit = unit_](int64_t i) {
      const double error = out.bound[i] * unit;
      out.bound[i] = error > 0 ? error + 3 * f32_unit * std::abs(out.value[i]) + floor : 0;
    });
    if (std::any_of(x.bound, x.bound + count, [](double bound) { return bound != 0; })) {
      carry_input_error(x, count, out);
    }
    simd_for(count, [&out, x, dy, nan_is_free = keeps_nan_ ? 0.0 : 1.0](int64_t i) {
      const double slope = out.value[i];
      const double error = out.bound[i];
      const double input = x.value[i];
      const double input_bound = x.bound[i];
      const double dy_bound = dy.bound[i];
      const double size = std::abs(dy.value[i]);
      // A closed gate may be a selection, or a multiplication by zero.
      const bool is_closed = (slope == 0) & (error == 0);
      const double value = is_closed ? 0 : slope * dy.value[i];
      const double reach = std::abs(slope) + error;
      const double bound = error * size + reach * dy_bound + (error > 0 ? floor : 0);
      // A slope that overflows makes the product infinite, or NaN.
      const bool overflows = (reach > FLT_MAX) & !(std::abs(value) > 2.0 * FLT_MAX);
      const bool is_open = (error >= std::abs(slope)) & !is_closed & !std::isnan(dy.value[i]);
      // A slope that is a sum may multiply an infinite diff_dst part by part.
      const double of_infinite = is_open ? infinity : (is_closed | (error > 0)) ? not_a_number : 0;
      const double of_finite = is_finite(value) ? bound : dy_bound > 0 ? infinity : 0;
      const double settled = overflows ? infinity : size < infinity ? of_finite : of_infinite;
      // At an infinite x, the usual formulas multiply it by zero. At -0, the sign of a pole depends
      // on the formula.
      const bool is_far = (std::abs(input) == infinity) |
                          ((1 / input == -infinity) & (std::abs(slope) == infinity));
      const bool is_lost = (input_bound > 0) & !is_finite(error);
      const double is_free = std::isnan(input) ? nan_is_free : (is_far | is_lost) ? 1 : 0;
      out.value[i] = value;
      out.bound[i] = is_free > 0 ? infinity : settled;
    });
  }

 private:
  static constexpr double floor = 2 * f32_min_normal;

  // The slope moves as far as it does at the ends of x's interval, or at the point of it that is
  // nearest to the middle of the function's bend. Between those it bends by at most the square of
  // the interval, in the function's own scale.
  void carry_input_error(Estimates x, int64_t count, EstimateStrip& out) const {
    const auto [alpha, beta] = coefficients_;
    const double middle = derivative_.name.starts_with("clip")   ? (alpha + beta) / 2
                          : derivative_.name.starts_with("hard") ? (0.5 - beta) / alpha
                                                                 : 0;
    StripOf<double> at;
    StripOf<double> moved{};
    EstimateStrip there;
    for (const double towards : {-infinity, middle, infinity}) {
      simd_for(count, [&at, x, towards](int64_t i) {
        at[i] = smaller(x.value[i] + x.bound[i], larger(x.value[i] - x.bound[i], towards));
      });
      map_(at.data(), count, coefficients_, there);
      simd_for(count, [&, unit = unit_](int64_t i) {
        const double distance = std::abs(there.value[i] - out.value[i]) + there.bound[i] * unit;
        moved[i] = larger(moved[i], is_finite(distance) ? distance : infinity);
      });
    }
    const double scale = derivative_.has_branches ? 0 : larger(alpha * alpha, 1);
    simd_for(count, [&out, &moved, x, scale](int64_t i) {
      const double bound = x.bound[i];
      const double carried = moved[i] + scale * bound * bound;
      out.bound[i] += bound > 0 ? carried : 0;
    });
  }

  const Derivative& derivative_;
  Derivative::Map map_;
  Coefficients coefficients_;
  bool keeps_nan_;
  double unit_;
};

// Replaces values by their function.
void apply_function(const Function& function, Coefficients coefficients, const View& view) {
  const View walk = view.in_memory_order();
  parallel_pieces(walk.count(), strip_length, [&](int64_t first, int64_t count) {
    StripOf<double> x;
    StripOf<double> y;
    walk.read(first, count, x.data());
    function.map(x.data(), count, coefficients, y.data());
    walk.write(first, count, y.data());
  });
}

class EltwiseGradient : public FunctionOp {
 public:
  EltwiseGradient() : FunctionOp("eltwise_bwd", {"src?", "fwd_dst?", "diff_dst"}) {}

  TensorType infer(const Graph& graph, const Node& node, std::string_view /*role*/) const override {
    const std::string& alg = node.attrs.text("alg");
    if (node.inputs.size() != 2 || node.attrs.flag("use_dst") == node.input("src").has_value()) {
      throw InputError("give either src, or fwd_dst under use_dst");
    }
    check_attributes(node);
    if (find_derivative(alg) == nullptr) throw Unsupported("{} has no gradient", alg);
    const Tensor& x = graph.tensors[node.inputs.front().tensor];
    const Tensor& dy = graph.input(node, "diff_dst");
    require_differentiable(graph, node);
    return {dy.dtype, broadcast_dims(x.dims, dy.dims)};
  }

  Formula formula(const Context& context, const Node& node) const override {
    return Rule(context.contract, node);
  }

  // The pattern of fwd_dst stands for the forward pass's input.
  double plan_fill(const FillPlan& plan) const override {
    const Coefficients coefficients = coefficients_of(plan.node);
    Recipe* const x = plan.free(plan.node.inputs.front().role);
    plan_argument(plan);
    if (x != nullptr && plan.fill == "moderate") {
      x->patch = [edges = x->patch, kinks = planting({0, coefficients.alpha, coefficients.beta})](
                     const View& view, Random random) {
        edges(view, random);
        kinks(view, random.fork("kinks"));
      };
    }
    if (x != nullptr && plan.node.input("fwd_dst") && plan.fill != "constant") {
      x->patch = [patch = x->patch, coefficients, &function = function_of(plan.node),
                  is_last = plan.fill == "specials"](const View& view, Random random) {
        if (patch && !is_last) patch(view, random);
        apply_function(function, coefficients, view);
        if (patch && is_last) patch(view, random);
      };
    }
    // These fills are about the slope, which an extreme diff_dst would hide.
    for (const std::string_view name : {"exponents", "near-overflow", "every-value"}) {
      if (plan.fill == name) plan.set("diff_dst", Pattern::uniform(0.25, 1).with_random_sign());
    }
    return plan.magnitude("diff_dst");
  }

  std::vector<Hypothesis> hypotheses(const Context& context, const Node& node) const override {
    const bool has_src = node.input("src").has_value();
    std::vector<std::string_view> others;
    for (const Derivative& other : eltwise_derivatives()) {
      if (has_src || other.of_result != nullptr) others.push_back(other.name);
    }
    std::vector<Hypothesis> list = attribute_hypotheses(context, node, others);
    const Derivative& own = *find_derivative(node.attrs.text("alg"));
    // `move` takes the first input to the point whose slope the kernel uses.
    const auto add = [&](const Cause& cause, Derivative::Map map, auto move) {
      if (map == nullptr) return;
      list.push_back({cause, [&context, &node, map, move](std::string_view, int64_t index) {
                        const double x =
                            move(operand_at(context, node, node.inputs.front().role, index));
                        EstimateStrip slope;
                        map(&x, 1, coefficients_of(node), slope);
                        const double dy = operand_at(context, node, "diff_dst", index);
                        return Prediction{slope.value[0] * dy};
                      }});
    };
    add({"other-function", has_src ? "src is taken for the forward pass's result"
                                   : "the forward pass's result is taken for its input"},
        has_src ? own.of_result : own.of_argument, std::identity());
    for (const double side : {1, -1}) {
      add({"kink",
           fmt::format("at a kink, it takes the slope from {}", side > 0 ? "above" : "below")},
          has_src ? own.of_argument : own.of_result,
          [side](double x) { return x + side * 0x1p-40 * (std::abs(x) + f32_min_normal); });
    }
    for (const DType dtype : {DType::bf16, DType::f16}) {
      add({"narrow-intermediate",
           fmt::format("the slope is taken from a result that is rounded to {}", to_string(dtype))},
          has_src ? own.of_result : nullptr, [&node, dtype](double x) {
            double y = 0;
            function_of(node).map(&x, 1, coefficients_of(node), &y);
            return round_to(dtype, y);
          });
    }
    return list;
  }
};

}  // namespace

const Op& eltwise_bwd_op() {
  static const EltwiseGradient op;
  return op;
}

}  // namespace ulpgate
