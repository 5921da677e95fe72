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
  return plan.fill == "halfway" || plan.fill == "witness" || plan.fill == "ties";
}

// Values that come out midway between two of dst's, if `unit` of them come out as 1.
Pattern ties_of(const CodedInput& src, DType dst, double unit) {
  const DTypeInfo& type = info(dst);
  if (type.is_float) {
    Pattern ties = Pattern::scattered(std::max(std::ilogb(type.least) - 1, -12),
                                      std::min(std::ilogb(type.max), 8),
                                      std::min(type.precision + 1, src.type().precision));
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
  const DType dst = plan.graph.dst(plan.graph.nodes.back()).dtype;
  if (plan.fill == "halfway" && src.type().is_float) {
    src.set({ties_of(src, dst, dst_scale / src.gain())});
  } else if (plan.fill == "halfway" || plan.fill == "in-range") {
    src.aim(window.is_narrow ? window.max / 2 : src.natural_amplitude() * src.gain() / 2);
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
  if (plan.fill != "halfway") plan_source(plan, src, 1);
  // Half of the codes then give ties.
  if (wants_exact_scales(plan)) src.set_exact_scales(plan.fill == "halfway" ? 0.25 : src.gain());
  if (plan.fill == "halfway" && src.type().is_float) {
    plan_source(plan, src, is_given ? plan.recipes[*dst_scale].pattern.rms() : 1);
  }
  const bool is_wide =
      !Window(plan).is_narrow && !has_f16(plan.graph) && plan.contract.operand_range != DType::f16;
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
                            plan.fill == "halfway" ? 1 : size / wanted, is_exact)};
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
