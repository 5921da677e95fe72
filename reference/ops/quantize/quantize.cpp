#include "reference/ops/quantize/quantize.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/float_math.hpp"
#include "reference/pointwise.hpp"

namespace ulpgate {
namespace {

// One element's operands. A missing scale is 1, and a missing zero point 0.
struct Operands {
  double x;
  double x_bound;
  double scale;
  double scale_bound;
  double zero_point;
  double zero_point_bound;
};

constexpr StripOf<double> zeros{};
constexpr StripOf<double> ones = [] {
  StripOf<double> strip{};
  strip.fill(1);
  return strip;
}();

template <class Rule>
PointwiseOp::Formula formula_from(const Graph& graph, const Node& node, Rule rule) {
  const bool is_scale_computed = is_computed(graph, node, "scale");
  const bool has_scale = node.input("scale").has_value();
  const bool has_zero_point = node.input("zero_point").has_value();
  return [=](std::span<const Estimates> in, int64_t count, EstimateStrip& out) {
    const Estimates scale = has_scale ? in[1] : Estimates{ones.data(), zeros.data()};
    const Estimates shift = has_zero_point ? in.back() : Estimates{zeros.data(), zeros.data()};
    simd_for(count, [=, x = in[0], &out](int64_t i) {
      const Operands all{x.value[i],     x.bound[i],     scale.value[i],
                         scale.bound[i], shift.value[i], shift.bound[i]};
      const auto [value, bound] = rule(all);
      const bool is_in_doubt = all.x_bound + all.scale_bound + all.zero_point_bound > 0;
      const bool is_at_pole = is_scale_computed & (all.scale == 0);
      const double of_special = is_in_doubt ? infinity : is_at_pole ? either_sign : 0;
      out.value[i] = value;
      out.bound[i] = is_finite(value) ? bound : of_special;
    });
  };
}

// What quantize and dequantize share.
class Affine : public PointwiseOp {
 public:
  Affine(std::string_view name, bool decodes)
      : PointwiseOp(
            {.name = name,
             .inputs = {"src", "scale?", "zero_point?"},
             .outputs = {"dst"},
             .attrs = {{"host_scale", AttrSpec::Type::flag, "false"},
                       {"host_zero_point", AttrSpec::Type::flag, "false"}},
             .fills =
                 {{"in-range",
                   "values that span the range of a narrow dst, and scales with a full mantissa"},
                  {"halfway",
                   "scales that are powers of two, and results midway between two of dst's "
                   "values"}},
             .traits = {.decodes = decodes}}) {}

  TensorType infer(const Graph& graph, const Node& node, std::string_view /*role*/) const override {
    const Dims& dims = graph.input(node, "src").dims;
    for (const Port& port : node.inputs) {
      const Dims& own = graph.tensors[port.tensor].dims;
      const auto divides = [](int64_t part, int64_t whole) {
        return part == whole || (part > 0 && whole % part == 0);
      };
      if (own.size() > dims.size() ||
          !std::equal(own.rbegin(), own.rend(), dims.rbegin(), divides)) {
        throw InputError("each extent of {} {} must divide that of src {}", port.role,
                         to_string(own), to_string(dims));
      }
    }
    return {traits().decodes ? DType::f32 : DType::s8, dims};
  }

  // Inside a group, a slice would need another shape of the scales.
  std::optional<int64_t> source_axis(const Graph& graph, const Node& node, const Port& input,
                                     int64_t dst_axis) const override {
    const Tensor& tensor = graph.tensors[input.tensor];
    const int64_t axis = aligned_axis(tensor, graph.dst(node), dst_axis);
    if (axis != no_axis && tensor.dims[axis] != graph.dst(node).dims[dst_axis]) return std::nullopt;
    return axis;
  }

  std::vector<std::string> standard_fills(const Graph& graph, const Node& node) const override {
    return conversion_fills(graph, node);
  }
};

class Dequantize : public Affine {
 public:
  Dequantize() : Affine("dequantize", true) {}
  Doubt decode(const Context& context, const Node& node) const override {
    return decode_operand(context, node);
  }
  double plan_fill(const FillPlan& plan) const override { return plan_dequantize_fill(plan); }

  // With a zero point, x * s - z * s is as good a formula, and rounds both products.
  Formula formula(const Context& context, const Node& node) const override {
    return formula_from(context.graph, node, [](Operands in) {
      const double centred = in.x - in.zero_point;
      const double subtracted = (f32_rounding(in.x) + f32_rounding(centred)) * std::abs(in.scale);
      const double products =
          f32_rounding(in.x * in.scale) + f32_rounding(in.zero_point * in.scale);
      // An uncertain operand is held in f32 already, but all that it becomes may round.
      const double centred_bound = in.x_bound + in.zero_point_bound;
      const double any =
          2 * f32_unit * std::abs(in.scale) * (std::abs(in.x) + std::abs(in.zero_point));
      const double shifted = centred_bound + in.scale_bound == 0 ? subtracted + products : any;
      const double converted = in.x_bound == 0 ? subtracted / 2 : 0;
      const double own = in.zero_point != 0 ? shifted : converted;
      const double carried =
          centred_bound * std::abs(in.scale) + in.scale_bound * (std::abs(centred) + centred_bound);
      return std::pair(centred * in.scale, carried + own);
    });
  }
};

class Quantize : public Affine {
 public:
  Quantize() : Affine("quantize", false) {}
  double plan_fill(const FillPlan& plan) const override { return plan_quantize_fill(plan); }

  // A division by a power of two is exact, even through its reciprocal. Libraries round before or
  // after they add the zero point, so where that is odd, a tie may go either way.
  Formula formula(const Context& context, const Node& node) const override {
    const double error = 2 * context.contract.division_ulps * f32_unit;
    const double tie = info(context.graph.dst(node).dtype).is_float ? 0 : 0x1p-40;
    const double flushed = f32_underflow(context.contract);
    return formula_from(context.graph, node, [=](Operands in) {
      const double size = std::abs(in.scale);
      const double quotient = in.x / in.scale;
      const double least = size - in.scale_bound;
      const double carried =
          (in.x_bound + f32_rounding(in.x) + std::abs(quotient) * in.scale_bound) / least;
      const double reach = std::abs(quotient) + carried;
      const bool is_exact = (in.scale_bound == 0) & (size == binade(size));
      const double bound = carried + (is_exact ? 0 : error * reach) +
                           (reach < f32_min_normal ? smaller(reach, flushed) : 0) +
                           (grain_of(in.zero_point) == 1 ? tie : 0) + in.zero_point_bound;
      const bool has_reciprocal = (least >= f32_min_normal) & (size * f32_min_normal <= 1);
      return std::pair(quotient + in.zero_point, has_reciprocal ? bound : infinity);
    });
  }
};

}  // namespace

const Op& dequantize_op() {
  static const Dequantize op;
  return op;
}

const Op& quantize_op() {
  static const Quantize op;
  return op;
}

}  // namespace ulpgate
