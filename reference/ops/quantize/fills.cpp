#include <algorithm>
#include <cmath>

#include "core/float_math.hpp"
#include "reference/coded_fill.hpp"
#include "reference/op.hpp"
#include "reference/ops/quantize/quantize.hpp"

namespace ulpgate {
namespace {

// The fills on which a result is exact before it is stored.
bool wants_exact_scales(const FillPlan& plan) {
  return wants_ties(plan.fill) || plan.fill == "witness" || plan.fill == "ties";
}

// Values with one bit more than `type` has, or else `most_bits`, from 2^`lowest` up.
Pattern float_ties(const DTypeInfo& type, int lowest, int most_bits) {
  return Pattern::scattered(std::max(std::ilogb(type.least) - 1, lowest),
                            std::min(std::ilogb(type.max), 8),
                            std::min(type.precision + 1, most_bits));
}

// Values that come out midway between two of dst's, if `unit` of them come out as 1.
Pattern ties_of(const CodedInput& src, DType dst, double unit) {
  const DTypeInfo& type = info(dst);
  if (type.is_float) {
    Pattern ties = float_ties(type, -12, src.type().precision);
    ties.scale = unit;
    return ties;
  }
  const double reach = std::min(std::ldexp(0.5, src.type().precision), 300.0);
  return {Pattern::Draw::integer, unit, unit / 2,
          static_cast<int>(std::max(type.lowest - 2, -reach)),
          static_cast<int>(std::min(type.max + 1, reach - 1))};
}

// Fits the codes to the graph's last result.
void plan_source(const FillPlan& plan, const CodedInput& src, double dst_scale) {
  const Window window(plan);
  const DType dst = plan.graph.result().dtype;
  if (wants_ties(plan.fill) && src.type().is_float) {
    src.set({ties_of(src, dst, dst_scale / src.gain())});
  } else if (wants_ties(plan.fill) || plan.fill == "in-range") {
    src.aim(window.is_small ? window.max / 2 : src.natural_amplitude() * src.gain() / 2);
  }
}

}  // namespace

std::vector<std::string> conversion_fills(const Graph& graph, const Node& node) {
  const DTypeInfo& src = info(graph.tensors[coding_of(graph, node, "src").codes].dtype);
  std::vector<std::string> fills{"in-range", "halfway",
                                 src.bytes == 1 ? "full-range" : "exponents"};
  if (src.has_nan) fills.emplace_back("specials");
  return fills;
}

bool narrows_floats(const Graph& graph, const Node& node) {
  const DTypeInfo& src = info(graph.input(node, "src").dtype);
  const DTypeInfo& dst = info(graph.dst(node).dtype);
  return src.is_float && (!dst.is_float || dst.precision < src.precision);
}

void plan_cast_ties(const FillPlan& plan) {
  Recipe* const src = plan.free("src");
  if (src == nullptr) return;
  const DType dtype = plan.graph.dst(plan.node).dtype;
  const DTypeInfo& dst = info(dtype);
  src->pattern = dst.is_float    ? float_ties(dst, -8, 24)
                 : dst.bits == 4 ? Pattern{Pattern::Draw::integer, 1, 0.5, -10, 16}
                                 : Pattern::halves();
  // The ties at both ends of the range, and their neighbours.
  const Grid grid(dtype);
  const double top = grid.max + grid.gap(grid.max) / 2;
  const double bottom = grid.gap(0) / 2;
  const double below = 1 - 0x1p-23;
  src->patch = planting({top, -top, top * below, -top * below, bottom, bottom / below, 3 * bottom});
}

// A special in a scale would spoil whole groups, in ways that depend on where it is applied.
double plan_dequantize_fill(const FillPlan& plan) {
  const CodedInput src(plan, Coding::of(plan.node));
  src.set_zero_points(false);
  src.set_scales(1);
  if (src.codes().kind == TensorKind::input) {
    src.set_scales(src.gain() / src.rms());
    if (plan.target > 0) src.aim(1);
  }
  const auto dst_scale = dst_scale_of(plan.graph);
  const bool is_given = dst_scale && plan.graph.tensors[*dst_scale].has_own_values();
  if (!wants_ties(plan.fill)) plan_source(plan, src, 1);
  // Half of the codes then give ties.
  if (wants_exact_scales(plan)) src.set_exact_scales(wants_ties(plan.fill) ? 0.25 : src.gain());
  if (wants_ties(plan.fill) && src.type().is_float) {
    plan_source(plan, src, is_given ? plan.recipes[*dst_scale].pattern.rms() : 1);
  }
  const bool is_wide =
      !Window(plan).is_small && !has_f16(plan.graph) && plan.contract.operand_range != DType::f16;
  if (plan.fill == "full-range" && is_wide && !src.has_zero_points()) src.scatter_scales(-40, 40);
  return src.rms();
}

double plan_quantize_fill(const FillPlan& plan) {
  const DTypeInfo& dst = info(plan.graph.dst(plan.node).dtype);
  const CodedInput src(plan, "src");
  const bool is_first = !src.has_scales() && !src.has_zero_points() && src.is_free();
  Recipe* const scale = plan.free("scale");
  const double given = scale == nullptr && plan.node.input("scale") ? plan.magnitude("scale") : 1;
  if (is_first) plan_source(plan, src, given);

  const double size = is_first ? src.rms() : plan.magnitude("src");
  const double wanted = dst.max < 0x1p16 ? std::min(dst.max / 3, 64.0) : std::min(size, 0x1p12);
  if (scale != nullptr) {
    const bool is_exact = wants_exact_scales(plan);
    *scale = {scale_pattern(plan.graph.input(plan.node, "scale").dtype,
                            wants_ties(plan.fill) ? 1 : size / wanted, is_exact)};
  }
  if (Recipe* zero_point = plan.free("zero_point")) {
    const DTypeInfo& own = info(plan.graph.input(plan.node, "zero_point").dtype);
    const double middle = dst.is_float ? 0 : (dst.lowest + dst.max) / 2;
    const double reach = std::min(dst.max - middle, 256.0) / 4 + 1;
    *zero_point = {
        Pattern::integers(static_cast<int>(std::clamp(middle - reach, own.lowest, own.max - 1)),
                          static_cast<int>(std::clamp(middle + reach, own.lowest, own.max)))};
  }
  return scale != nullptr ? wanted : size / given;
}

}  // namespace ulpgate
