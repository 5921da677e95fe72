#include <algorithm>
#include <array>

#include "core/float_math.hpp"
#include "reference/coded_fill.hpp"
#include "reference/groups.hpp"
#include "reference/ops/quantize/quantize.hpp"
#include "reference/pointwise.hpp"

namespace ulpgate {
namespace {

struct Uncertain {
  double value;
  double bound;

  double size() const { return std::abs(value); }
  // Whether the sign is in doubt, or being zero is.
  bool straddles_zero() const { return (bound > 0) & (bound >= size()); }
};

template <class Rule>
PointwiseOp::Formula formula_from(Rule rule) {
  return [rule](std::span<const Estimates> in, int64_t count, EstimateStrip& out) {
    simd_for(count, [rule, a = in[0], b = in[1], &out](int64_t i) {
      const Uncertain y =
          rule(Uncertain{a.value[i], a.bound[i]}, Uncertain{b.value[i], b.bound[i]});
      out.value[i] = y.value;
      out.bound[i] = y.bound;
    });
  };
}

Uncertain add(Uncertain a, Uncertain b) {
  const double value = a.value + b.value;
  return {value, is_finite(value) ? a.bound + b.bound : 0};
}

// Where an infinity takes part, only the other operand's sign matters.
Uncertain settle_infinities(Uncertain a, Uncertain b, Uncertain y) {
  const bool is_plain = is_finite(a.value) & is_finite(b.value) & is_finite(y.value);
  const double special = (a.straddles_zero() | b.straddles_zero()) ? infinity : 0;
  return {y.value, is_plain ? y.bound : special};
}

Uncertain multiply(Uncertain a, Uncertain b) {
  const double bound = a.size() * b.bound + b.size() * a.bound + a.bound * b.bound;
  return settle_infinities(a, b, {a.value * b.value, bound});
}

// The quotient may be a product with a reciprocal, which underflows for the largest divisors and
// overflows for the smallest.
Uncertain divide(Uncertain a, Uncertain b, double error, double underflow) {
  const double value = a.value / b.value;
  const double carried = (a.bound + std::abs(value) * b.bound) / (b.size() - b.bound);
  double bound = carried + error * (std::abs(value) + carried);
  bound += b.size() * f32_min_normal > 1 ? a.size() * underflow : 0;
  const bool may_overflow = b.straddles_zero() | (b.size() < f32_min_normal / 2);
  return settle_infinities(a, b, {value, may_overflow ? infinity : bound});
}

Uncertain extreme(Uncertain a, Uncertain b, bool takes_a, bool keeps_nan) {
  const bool has_nan = std::isnan(a.value) | std::isnan(b.value);
  const double value = has_nan ? not_a_number : takes_a ? a.value : b.value;
  const double bound = is_finite(value) ? larger(a.bound, b.bound) : 0;
  return {value, (has_nan & !keeps_nan) ? infinity : bound};
}

Uncertain prelu(Uncertain a, Uncertain b, bool keeps_nan) {
  const Uncertain scaled = multiply(a, b);
  const double bound = a.straddles_zero() ? larger(a.bound, scaled.bound) : scaled.bound;
  // max(a, 0) + b * min(a, 0) is as good a formula, and gives NaN for a slope that is not finite.
  const double kept = is_finite(b.value) ? a.bound : infinity;
  const Uncertain y = a.value > a.bound ? Uncertain{a.value, kept}
                                        : Uncertain{a.value > 0 ? a.value : scaled.value, bound};
  // Libraries differ on which side zero belongs to.
  const bool is_open = (std::isnan(a.value) & !keeps_nan) | ((a.value == 0) & !is_finite(b.value));
  return {y.value, is_open ? infinity : y.bound};
}

template <class Compare>
PointwiseOp::Formula comparison(Compare compare, const Context& context) {
  const bool keeps_nan = context.contract.functions_keep_nan;
  // A replay has no way to carry "either 0 or 1" on, so there the result is open.
  const double of_nan = context.purpose == Purpose::replay ? infinity : 1;
  // Errors take a replay across a jump, but hardly ever to the one point where two values are
  // equal.
  const bool is_at_one_point = compare(0, 1) == compare(1, 0);
  const double of_close = is_at_one_point ? of_nan : 1;
  return formula_from([=](Uncertain a, Uncertain b) {
    const double doubt = a.bound + b.bound;
    const bool is_close = (doubt > 0) & (std::abs(a.value - b.value) <= doubt);
    const bool is_free = (std::isnan(a.value) | std::isnan(b.value)) & !keeps_nan;
    return Uncertain{compare(a.value, b.value) ? 1.0 : 0.0, is_free    ? of_nan
                                                            : is_close ? of_close
                                                                       : 0.0};
  });
}

bool is_comparison(const Node& node) {
  constexpr std::array<std::string_view, 6> comparisons{"ge", "gt", "le", "lt", "eq", "ne"};
  return std::ranges::contains(comparisons, node.attrs.text("alg"));
}

// Any other result may be stored through f32, which loses as much as converting the operands does.
bool shows_low_bits_of_s32(const Graph& graph, const Node& node) {
  const std::string& alg = node.attrs.text("alg");
  const auto is_s32 = [&](const Port& port) {
    return graph.tensors[port.tensor].dtype == DType::s32;
  };
  if (info(graph.dst(node).dtype).is_float) return false;
  return (alg == "add" || alg == "sub" || is_comparison(node)) &&
         std::ranges::all_of(node.inputs, is_s32);
}

// The src1 that leaves src as it is.
double neutral_operand(const Graph& graph, const Node& node) {
  const std::string& alg = node.attrs.text("alg");
  const DTypeInfo& type = info(graph.input(node, "src1").dtype);
  if (alg == "max") return type.lowest;
  if (alg == "min") return type.max;
  return alg == "add" || alg == "sub" ? 0 : 1;
}

Pattern integers_near(int middle) {
  return {Pattern::Draw::full_range, 1, 0, middle - 7, middle + 7};
}

// Two free inputs take turns to hold the value, and the other holds what its type lacks. Otherwise
// one operand holds it all, a free one if there is one, and the other is zero.
std::optional<Preimage> sum_preimage(const Reach& reach, double sign_of_src1) {
  const auto is_free = [&](const char* role) {
    return reach.can_set_whole(role) && !is_computed(reach.graph, reach.node, role);
  };
  const bool takes_turns = is_free("src") && is_free("src1");
  const bool is_src = is_free("src") || (!is_free("src1") && reach.can_set_whole("src"));
  if (!is_src && !reach.can_set_whole("src1")) return std::nullopt;
  return Preimage{[=](const View& wanted, const Preimage::Claim& claim) {
    for (const bool first : {true, false}) {
      const std::optional<View> operand = claim(first ? "src" : "src1");
      if (!operand || (!takes_turns && first != is_src)) continue;
      map_values(wanted, *operand, [=, grid = Grid(operand->dtype)](double y, int64_t index) {
        const bool leads = (Random{}.bits(static_cast<uint32_t>(index)) % 2 == 0) == first;
        const double part = !takes_turns ? y : leads ? grid.round(y) : y - grid.round(y);
        return first ? part : sign_of_src1 * part;
      });
    }
  }};
}

// A constant factor is taken out. Any other is made constant, at a size that an activation leaves
// about as it is.
std::optional<Preimage> product_preimage(const Reach& reach, bool divides) {
  const char* carrier = !divides && reach.can_set_whole("src1") ? "src1" : "src";
  const char* other = carrier == std::string_view("src") ? "src1" : "src";
  const double chosen = is_computed(reach.graph, reach.node, other) ? 4 : 1;
  const std::optional<double> given = common_value(reach.graph.input(reach.node, other));
  const double factor = reach.can_set(other) ? chosen : given.value_or(1);
  if (factor == 0 || !is_finite(factor) || !reach.can_set_whole(carrier)) return std::nullopt;
  const auto write = [=](const View& wanted, const Preimage::Claim& claim) {
    // Values that any type holds stay so.
    const int bits = summary_of(wanted).precision() <= 8 ? 8 : 24;
    if (const auto input = claim(carrier)) {
      map_values(wanted, *input, [=](double y, int64_t /*index*/) {
        return round_to_bits(divides ? y * factor : y / factor, bits);
      });
    }
    if (const auto constant = claim(other)) set_all(*constant, factor);
  };
  const bool is_known = reach.can_set(other) || given;
  return Preimage{.write = write, .is_exact = is_known && std::abs(factor) == binade(factor)};
}

class Binary : public PointwiseOp {
 public:
  Binary()
      : PointwiseOp(
            {.name = "binary",
             .inputs = {"src", "src1"},
             .outputs = {"dst"},
             .attrs = {{"alg",
                        AttrSpec::Type::word,
                        nullptr,
                        {"add", "sub", "mul", "div", "max", "min", "prelu", "ge", "gt", "le", "lt",
                         "eq", "ne"}}},
             .fills = {
                 {"ties", "a few small integers, so that operands are often equal"},
                 // In a graph, integers are indices, which stay far below that.
                 {"past-f32",
                  "integers that are nearly equal or nearly cancel, and too long for f32", false},
                 {"halfway", "results midway between two of dst's values"},
                 {"in-range", "small values, whose results stay in the range of a narrow dst"}}}) {}

  TensorType infer(const Graph& graph, const Node& node, std::string_view role) const override {
    TensorType type = PointwiseOp::infer(graph, node, role);
    if (is_comparison(node)) type.dtype = DType::boolean;
    return type;
  }

  Formula formula(const Context& context, const Node& node) const override {
    using U = Uncertain;
    const std::string& alg = node.attrs.text("alg");
    const bool nan = context.contract.functions_keep_nan;
    const double error = 2 * context.contract.division_ulps * f32_unit;
    const double underflow = f32_underflow(context.contract);
    if (alg == "add") return formula_from([](U a, U b) { return add(a, b); });
    if (alg == "sub") return formula_from([](U a, U b) { return add(a, {-b.value, b.bound}); });
    if (alg == "mul") return formula_from([](U a, U b) { return multiply(a, b); });
    if (alg == "div") {
      return formula_from([=, is_open = is_computed(context.graph, node, "src1")](U a, U b) {
        const U y = divide(a, b, error, underflow);
        return U{y.value, (is_open & (b.value == 0) & (y.bound == 0)) ? either_sign : y.bound};
      });
    }
    if (alg == "prelu") return formula_from([=](U a, U b) { return prelu(a, b, nan); });
    if (alg == "max" || alg == "min") {
      const bool is_max = alg == "max";
      return formula_from(
          [=](U a, U b) { return extreme(a, b, (a.value > b.value) == is_max, nan); });
    }
    if (alg == "ge") return comparison(std::greater_equal<>(), context);
    if (alg == "gt") return comparison(std::greater<>(), context);
    if (alg == "le") return comparison(std::less_equal<>(), context);
    if (alg == "lt") return comparison(std::less<>(), context);
    return alg == "eq" ? comparison(std::equal_to<>(), context)
                       : comparison(std::not_equal_to<>(), context);
  }

  std::vector<std::string> standard_fills(const Graph& graph, const Node& node) const override {
    const std::string& alg = node.attrs.text("alg");
    const bool has_floats = std::ranges::any_of(node.inputs, [&](const Port& port) {
      return info(graph.tensors[coding_of(graph, node, port.role).codes].dtype).is_float;
    });
    std::vector<std::string> fills;
    if (is_comparison(node)) fills.emplace_back("ties");
    if (alg != "eq") fills.emplace_back("normal");
    if (shows_low_bits_of_s32(graph, node)) fills.emplace_back("past-f32");
    if (alg == "eq") return fills;
    if (!is_comparison(node)) {
      if (has_floats) fills.emplace_back("exponents");
      if (narrows_floats(graph, node)) fills.emplace_back("halfway");
      if (info(graph.result().dtype).bytes == 1) fills.emplace_back("in-range");
    }
    if (has_floats) fills.emplace_back("specials");
    return fills;
  }

  double plan_fill(const FillPlan& plan) const override {
    const std::string& alg = plan.node.attrs.text("alg");
    if (plan.fill == "ties") {
      plan.set("src", Pattern::integers(-1, 1));
      plan.set("src1", Pattern::integers(-1, 1));
    }
    if (plan.fill == "halfway") {
      plan_cast_ties(plan);
      plan.set("src1", Pattern::constant(neutral_operand(plan.graph, plan.node)));
    }
    if (plan.fill == "past-f32") {
      plan.set("src", integers_near(1 << 29));
      plan.set("src1", integers_near(alg == "add" ? -(1 << 29) : 1 << 29));
      return 8;
    }
    if (plan.fill == "in-range") {
      const double room = std::min(Window(plan).max, 256.0);
      CodedInput(plan, "src").aim(alg == "mul" ? std::sqrt(room) / 2 : room / 4);
      CodedInput(plan, "src1")
          .aim(alg == "mul"   ? std::sqrt(room) / 2
               : alg == "div" ? 4
                              : room / 4);
    }
    if (is_comparison(plan.node)) return 1;
    if (alg == "div") {
      if (plan.target > 0) plan.set("src1", Pattern::uniform(1, 3));
      return plan.magnitude("src") / plan.magnitude("src1");
    }
    if (alg != "mul") return PointwiseOp::plan_fill(plan);
    const auto product = [&] { return plan.magnitude("src") * plan.magnitude("src1"); };
    for (const char* role : {"src1", "src"}) {
      const bool is_float = info(plan.graph.input(plan.node, role).dtype).is_float;
      if (is_float && plan.ceiling > 0 && product() > plan.ceiling) {
        plan.set(role, Pattern::normal(plan.magnitude(role) * plan.ceiling / product()));
      }
    }
    return product();
  }

  std::optional<Preimage> preimage(const Reach& reach) const override {
    const std::string& alg = reach.node.attrs.text("alg");
    if (alg == "add" || alg == "sub") return sum_preimage(reach, alg == "add" ? 1 : -1);
    if (alg == "mul" || alg == "div") return product_preimage(reach, alg == "div");
    return std::nullopt;
  }

  std::vector<Hypothesis> hypotheses(const Context& context, const Node& node) const override {
    if (shows_low_bits_of_s32(context.graph, node)) return {operands_in_f32(context, node)};
    if (node.attrs.text("alg") != "div") return {};
    return reciprocal_hypotheses("src1", [&](int bits) {
      return [&context, &node, bits](std::string_view, int64_t index) {
        return Prediction{divide_by_reciprocal(operand_at(context, node, "src", index),
                                               operand_at(context, node, "src1", index), bits)};
      };
    });
  }

 private:
  Hypothesis operands_in_f32(const Context& context, const Node& node) const {
    return {{"narrow-operands", "both s32 operands are converted to f32 first"},
            [&context, &node, apply = formula(context, node)](std::string_view, int64_t index) {
              std::array<EstimateStrip, 3> strips{};
              auto& [a, b, result] = strips;
              a.value[0] = round_to(DType::f32, operand_at(context, node, "src", index));
              b.value[0] = round_to(DType::f32, operand_at(context, node, "src1", index));
              apply(std::array{a.estimates(), b.estimates()}, 1, result);
              return Prediction{result.value[0]};
            }};
  }
};

}  // namespace

const Op& binary_op() {
  static const Binary op;
  return op;
}

}  // namespace ulpgate
