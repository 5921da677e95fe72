#include <algorithm>
#include <array>
#include <cfloat>

#include "core/float_math.hpp"
#include "reference/math/log.hpp"
#include "reference/ops/causes.hpp"
#include "reference/ops/eltwise/function_op.hpp"

namespace ulpgate {
namespace {

// One node's function and the error that the contract allows it.
class Rule {
 public:
  Rule(const Context& context, const Node& node)
      : function_(function_of(node)),
        coefficients_(coefficients_of(node)),
        keeps_nan_(context.contract.functions_keep_nan) {
    const Contract& contract = context.contract;
    const double usual = function_.name == "sqrt" ? contract.sqrt_ulps : function_.factor;
    error_ = f32_unit * contract.factor_of(function_.name, usual);
    const auto [alpha, beta] = coefficients_;
    if (function_.name == "elu") scale_ = larger(1, std::abs(alpha));
    if (function_.name == "soft_relu") scale_ = 1 / std::abs(alpha);
    if (function_.name.starts_with("hard")) scale_ = 1 + std::abs(beta);
    if (function_.name != "pow") return;
    is_root_ = beta != std::floor(beta);
    // At -0, C's pow gives +inf for a negative root and IEEE 754's rSqrt gives -inf. A computed
    // zero may have either sign, which an odd power keeps too.
    is_open_at_minus_zero_ = is_root_ && beta < 0;
    is_open_at_zero_ = (is_open_at_minus_zero_ || std::fmod(beta, 2) == -1) &&
                       is_computed(context.graph, node, "src");
  }

  void operator()(std::span<const Estimates> in, int64_t count, EstimateStrip& out) const {
    const Estimates x = in[0];
    function_.map(x.value, count, coefficients_, out.value.data());
    allow_own_error(x.value, count, out);
    if (std::any_of(x.bound, x.bound + count, [](double bound) { return bound != 0; })) {
      carry_input_error(x, count, out);
    }
    // Where a gate is closed, the usual formulas multiply an infinite input by zero.
    const bool is_gated = function_.accuracy == Accuracy::of_input || function_.name == "relu";
    simd_for(count, [&out, x, is_gated, keeps_nan = keeps_nan_, is_root = is_root_,
                     is_open_at_zero = is_open_at_zero_,
                     is_open_at_minus_zero = is_open_at_minus_zero_](int64_t i) {
      const double input = x.value[i];
      const bool is_closed = is_gated & (std::abs(input) == infinity) & (out.value[i] == 0);
      // A fractional power of a negative number has no real value, whatever C's pow makes of -inf.
      const double bound =
          (is_closed | (is_root & (input == -infinity))) ? not_a_number : out.bound[i];
      const bool is_at_pole =
          (input == 0) & (bound == 0) &
          (is_open_at_zero | (is_open_at_minus_zero & (std::copysign(1.0, input) < 0)));
      out.bound[i] = (std::isnan(input) & !keeps_nan) ? infinity : is_at_pole ? either_sign : bound;
    });
  }

 private:
  void allow_own_error(const double* x, int64_t count, EstimateStrip& out) const {
    const auto allow = [&](auto bound_of) {
      simd_for(count, [&out, x, bound_of](int64_t i) {
        const double bound = bound_of(std::abs(x[i]), std::abs(out.value[i]));
        out.bound[i] = is_finite(out.value[i]) ? bound : 0;
      });
    };
    const double error = error_;
    const double scale = scale_;
    // A result, or a step on the way to it, may be flushed just above the edge of underflow.
    constexpr double floor = 2 * f32_min_normal;
    switch (function_.accuracy) {
      case Accuracy::exact:
        return allow([](double, double) { return 0.0; });
      case Accuracy::ulps:
        return allow([=](double, double y) { return y < floor ? floor : 2 * error * binade(y); });
      case Accuracy::of_input:
        return allow([=](double in, double y) { return error * scale * larger(y, in) + floor; });
      case Accuracy::absolute:
        return allow([=](double, double y) { return error * larger(y, scale); });
      case Accuracy::affine:
        return allow([=, alpha = std::abs(coefficients_.alpha)](double in, double) {
          const double product = alpha * in;
          return product > FLT_MAX ? infinity : error * product + (product < floor ? product : 0);
        });
      case Accuracy::power:
        return allow([=, alpha = std::abs(coefficients_.alpha)](double, double y) {
          const double power = y / alpha;
          const double exponent = std::abs(portable_log(power));
          const double amplified = power > 0 ? 1 + exponent / 8 : 1;
          return power > FLT_MAX ? infinity : error * y * amplified + floor * larger(alpha, 1);
        });
    }
  }

  // An uncertain input moves the result by the steepest slope, or as far as the function goes at
  // the ends of the input's interval, and at 0 if that lies inside.
  void carry_input_error(Estimates x, int64_t count, EstimateStrip& out) const {
    if (function_.slope > 0) {
      return simd_for(count, [&out, x, slope = function_.slope * scale_](int64_t i) {
        out.bound[i] += slope * x.bound[i];
      });
    }
    StripOf<double> at;
    StripOf<double> there;
    StripOf<double> moved{};
    for (const double side : {-1.0, 0.0, 1.0}) {
      simd_for(count, [&at, x, side](int64_t i) {
        const bool holds_zero = x.bound[i] >= std::abs(x.value[i]);
        at[i] = ((side == 0) & holds_zero) ? x.value[i] * 0 : x.value[i] + side * x.bound[i];
      });
      function_.map(at.data(), count, coefficients_, there.data());
      simd_for(count, [&](int64_t i) {
        const double y = out.value[i];
        const bool is_same = (there[i] == y) | (std::isnan(there[i]) & std::isnan(y));
        const double distance = std::abs(there[i] - y);
        moved[i] = larger(moved[i], is_same ? 0 : is_finite(distance) ? distance : infinity);
      });
    }
    simd_for(count, [&, grown = 1 + 2 * error_](int64_t i) { out.bound[i] += moved[i] * grown; });
  }

  const Function& function_;
  Coefficients coefficients_;
  bool keeps_nan_;
  bool is_root_ = false;
  bool is_open_at_minus_zero_ = false;
  bool is_open_at_zero_ = false;
  double error_;
  double scale_ = 1;
};

class Eltwise : public FunctionOp {
 public:
  Eltwise() : FunctionOp("eltwise", {"src"}) {}

  TensorType infer(const Graph& graph, const Node& node, std::string_view role) const override {
    check_attributes(node);
    return PointwiseOp::infer(graph, node, role);
  }

  Formula formula(const Context& context, const Node& node) const override {
    return Rule(context, node);
  }

  double plan_fill(const FillPlan& plan) const override {
    plan_argument(plan);
    // The function of a typical input on either side is a fair guess.
    const std::array<double, 2> x{plan.magnitude("src"), -plan.magnitude("src")};
    std::array<double, 2> y{};
    const Coefficients coefficients{plan.node.attrs.real("alpha"), plan.node.attrs.real("beta")};
    function_of(plan.node).map(x.data(), 2, coefficients, y.data());
    return std::fmax(std::abs(y[0]), std::abs(y[1]));
  }

  // An activation is taken to leave its input as it is, which most do if that is large enough.
  std::optional<Preimage> preimage(const Reach& reach) const override {
    const std::string& alg = reach.node.attrs.text("alg");
    if (needs_positive_input(reach.node)) return std::nullopt;
    const auto [alpha, beta] = alg == "linear" ? coefficients_of(reach.node) : Coefficients{1, 0};
    if (alpha == 0) return std::nullopt;
    const auto inverse = [alpha = alpha, beta = beta](double y) { return (y - beta) / alpha; };
    return by_formula(reach, "src", inverse, false);
  }

  std::vector<Hypothesis> hypotheses(const Context& context, const Node& node) const override {
    return eltwise_hypotheses(context, node);
  }
};

}  // namespace

const Op& eltwise_op() {
  static const Eltwise op;
  return op;
}

}  // namespace ulpgate
