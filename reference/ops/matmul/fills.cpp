#include "reference/ops/matmul/fills.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/float_math.hpp"
#include "reference/coded_fill.hpp"
#include "reference/comb.hpp"
#include "reference/groups.hpp"
#include "reference/op.hpp"
#include "reference/ops/matmul/depth.hpp"
#include "reference/witness.hpp"

namespace ulpgate {
namespace {

// src or wei.
struct Factor {
  std::string_view role;
  DType dtype;
  int64_t depth_axis;
  int64_t depth;

  Factor(const FillPlan& plan, std::string_view name) : role(name) {
    const Tensor& tensor = plan.graph.input(plan.node, role);
    dtype = tensor.dtype;
    depth_axis = depth_axis_of(role, tensor.dims);
    depth = tensor.dims[depth_axis];
  }
};

// Each row of src holds the pair at one of a few pairs of places, where wei has two matching rows.
void plan_witness(const FillPlan& plan, const Factor& src, const Factor& wei) {
  const Witness witness(plan.contract, src.dtype, src.depth);
  const auto places = witness_places(src.depth, plan.random);
  const auto place_pairs = [=](const View& view, Random random) {
    if (places.empty()) return;
    patch_groups(view, {src.depth_axis}, [&](const View& rows, int64_t row, int64_t first) {
      const auto [plus, minus] = places[random.below(std::ssize(places), row)];
      rows.set(first + plus, witness.pair);
      rows.set(first + minus, -witness.pair);
    });
  };
  const auto match_rows = [=](const View& view, Random /*random*/) {
    for (const auto& [plus, minus] : places) {
      copy(view.sliced(wei.depth_axis, plus, 1), view.sliced(wei.depth_axis, minus, 1));
    }
  };
  Pattern bias = Pattern::integers(-7, 7);
  bias.scale = witness.small;
  plan.replace("src", {witness.pattern(), place_pairs});
  plan.replace("wei", {Pattern::constant(1).with_random_sign(), match_rows});
  plan.set("bias", bias);
}

// `sparse` has one value with a full mantissa in each vector. `dense` has as many bits as leave the
// product exact. Their exponents span all that dst can hold, f16's subnormals included.
void plan_single_term(const FillPlan& plan, const Factor& sparse, const Factor& dense) {
  const int bits = std::min(info(sparse.dtype).precision, plan.contract.operand_bits);
  const int dense_bits =
      std::clamp(plan.contract.accumulator_bits - bits, 1, info(dense.dtype).precision);
  const bool must_fit_f16 = has_f16(plan.graph) || plan.contract.operand_range == DType::f16 ||
                            plan.contract.accumulator_range == DType::f16;
  // A wide range would drown a bias, and further nodes would only saturate on it.
  const bool has_bias = plan.fill == "single-bias";
  const bool is_alone = plan.graph.nodes.size() == 1 && !has_bias;
  const int low = !is_alone ? -2 : must_fit_f16 ? -18 : -90;
  const int high = !is_alone ? 1 : must_fit_f16 ? 13 : 100;
  const int reach = is_alone && !must_fit_f16 ? 10 : 1;
  Recipe lone = single_term_recipe({sparse.depth_axis}, sparse.depth, bits, low, high);
  // About one value in a hundred is a tie of a narrower dst. A large tensor has enough of them.
  const int64_t elements = plan.graph.input(plan.node, sparse.role).count();
  if (info(plan.graph.dst(plan.node).dtype).precision < bits && elements < 1 << 18)
    lone.draws = ceil_div(512 * sparse.depth, elements);
  plan.replace(sparse.role, lone);
  plan.set(dense.role, Pattern::scattered(-reach - 1, reach, dense_bits));
  plan.set("bias", has_bias ? Pattern::normal(2) : Pattern::constant(0));
}

// Every product fills f32 exactly, and needs the low half of both operands.
void plan_twelve_bits(const FillPlan& plan, const Factor& src) {
  const int bits = std::min(plan.contract.accumulator_bits / 2, plan.contract.operand_bits);
  plan.replace("src", single_term_recipe({src.depth_axis}, src.depth, bits, -2, 1));
  plan.set("wei", Pattern::scattered(-2, 1, bits));
  plan.set("bias", Pattern::constant(0));
}

// A witness for a sum that is not owed exactly, since its operands come from other nodes. src
// alternates in sign, and each column of wei has a pair at even places, near its two ends. In f16,
// the pair's products leave the range in a second draw.
void plan_cancelling(const FillPlan& plan, const Factor& src, const Factor& wei) {
  const bool has_two_draws = src.dtype == DType::f16 && wei.dtype == DType::f16;
  const bool overflows = has_two_draws && plan.draw % 2 == 1;
  const double gain = overflows ? 64 : 1;
  const double pair = overflows ? 2048 : 1024;
  const int64_t depth = src.depth;
  const auto alternate = [gain, depth](const View& view, Random /*random*/) {
    map_values(view, view,
               [=](double, int64_t index) { return index % depth % 2 == 0 ? gain : -gain; });
  };
  const auto place_terms = [=](const View& view, Random random) {
    patch_groups(view, {wei.depth_axis}, [&](const View& members, int64_t column, int64_t first) {
      const Random stream = random.fork(column);
      for (int i = 0; i < 12; ++i) {
        const double term = (1 + stream.bits(i) * 0x1p-32) / gain;
        members.set(first + stream.below(depth, i), i % 2 == 0 ? term : -term);
      }
      if (depth < 4) return;
      const int64_t evens = ceil_div(depth, 2);
      members.set(first + 2 * stream.below(ceil_div(evens, 8), -1), pair);
      members.set(first + 2 * (evens - 1 - stream.below(ceil_div(evens, 8), -2)), -pair);
    });
  };
  plan.replace("src", {Pattern::constant(gain), alternate});
  plan.replace("wei", {.pattern = Pattern::constant(0),
                       .patch = place_terms,
                       .draws = has_two_draws ? 2 : 1,
                       .must_draw_all = true});
  plan.set("bias", Pattern::constant(0));
}

// Returns the RMS of dst, which is the target.
double thin_weights(const FillPlan& plan, const Factor& wei) {
  const Comb comb(plan, "wei", {wei.depth_axis}, 16, 256);
  const bool is_positive = plan.weights == Weights::positive;
  if (is_positive) plan.set("src", Pattern::uniform(0.5, 1.5));
  const auto teeth = static_cast<double>(comb.teeth());
  const double size =
      plan.target / plan.magnitude("src") / (is_positive ? teeth : std::sqrt(teeth));
  plan.replace("wei", comb.recipe(0, [=](double uniform) {
    const double centred = 2 * uniform - 1;
    return size * (is_positive ? 0.5 + uniform : centred + std::copysign(0.5, centred));
  }));
  return plan.target;
}

// Whether a lone product can be a tie of a float dst.
bool can_multiply_to_tie(const Graph& graph, const Node& node) {
  const DTypeInfo& src = info(graph.input(node, "src").dtype);
  const DTypeInfo& wei = info(graph.input(node, "wei").dtype);
  const DTypeInfo& dst = info(graph.dst(node).dtype);
  return graph.nodes.size() == 1 && src.is_float && wei.is_float && dst.is_float && dst.bytes < 4 &&
         wei.precision >= std::max(dst.precision, 3);
}

// A tie is an odd integer with one bit more than dst has. wei holds it whole if it can, and
// otherwise a third of it.
void plan_single_tie(const FillPlan& plan, const Factor& src, const Factor& wei) {
  const Tensor& dst = plan.graph.dst(plan.node);
  const int bits = std::min(info(dst.dtype).precision, info(DType::f16).precision);
  const bool is_whole = info(wei.dtype).precision > bits;
  const double least = std::ldexp(is_whole ? 1 : 1.0 / 3, bits);
  const double unit = std::ldexp(is_whole ? 1 : 2, -bits);
  const Pattern odd{Pattern::Draw::integer, 2 * unit, unit,
                    static_cast<int>(std::ceil((least - 1) / 2)),
                    static_cast<int>(std::floor(least - 0.5))};
  Recipe lone = single_term_recipe({src.depth_axis}, src.depth, is_whole ? 1 : 2, 0, 1);
  lone.draws = ceil_div(24, std::min(dst.count(), plan.graph.input(plan.node, "wei").count()));
  plan.replace("src", lone);
  plan.set("wei", odd.with_random_sign());
  plan.set("bias", Pattern::constant(0));
}

// Whether an operand is quantized or narrow, or the result is stored in a narrow type.
bool is_coded(const Graph& graph, const Node& node) {
  const auto has_codes = [&](std::string_view role) {
    const Coding coding = coding_of(graph, node, role);
    return coding.scale || coding.zero_point || !is_wide_float(graph.input(node, role).dtype);
  };
  return has_codes("src") || has_codes("wei") || !is_wide_float(graph.dst(node).dtype) ||
         ends_quantized(graph);
}

// Then no sum is owed exactly, and `witness` goes without its pair.
bool has_inexact_scale(const Graph& graph, const Coding& coding) {
  const double scale = coding.scale ? common_value(graph.tensors[*coding.scale]).value_or(1) : 1;
  return std::abs(scale) != binade(scale);
}

// Scales the weights, and then src if they run out of range, for the result to reach the target.
void steer(const FillPlan& plan, const Factor& src, const Factor& wei) {
  const double root = std::sqrt(static_cast<double>(src.depth));
  const double target = std::min(plan.target, plan.contract.accumulator_max() / (8 * root));
  plan.set("src", Pattern::normal());
  for (const Factor& operand : {wei, src}) {
    const double other = plan.magnitude(operand.role == "src" ? "wei" : "src");
    const DTypeInfo& type = info(operand.dtype);
    const double most = std::min(type.max, info(plan.contract.operand_range).max) / 4;
    plan.set(operand.role,
             Pattern::normal(std::clamp(target / (other * root), type.min_normal / 8, most)));
  }
  if (const auto bias = plan.node.input("bias")) {
    plan.set("bias",
             Pattern::normal(std::min(target, info(plan.graph.tensors[*bias].dtype).max) / 4));
  }
}

}  // namespace

std::vector<std::string> matmul_fills(const Graph& graph, const Node& node) {
  const bool has_bias = node.input("bias").has_value();
  std::vector<std::string> fills{"witness", "single-src", "single-wei"};
  if (has_bias) fills.emplace_back("single-bias");
  if (can_multiply_to_tie(graph, node)) fills.emplace_back("single-tie");
  if (!is_coded(graph, node)) {
    fills.insert(fills.end(), {"uniform", "specials"});
    // In the other types, the single terms reach as far as a sum can.
    if (has_f16(graph) || graph.nodes.size() > 1) fills.emplace_back("near-overflow");
    if (has_f16(graph)) fills.emplace_back("tiny");
    if (!is_wide_float(graph.result().dtype)) fills.emplace_back("in-range");
    const auto is_f32 = [&](const char* role) {
      return graph.input(node, role).dtype == DType::f32;
    };
    if (is_f32("src") && is_f32("wei")) fills.emplace_back("twelve-bit");
    // The limit of such uneven rows takes a second GEMM.
    if (op_of(node).products(graph, node) <= 0x1p30) fills.emplace_back("outliers");
    return fills;
  }
  fills.insert(fills.end(), {"in-range", "one-signed"});
  const Coding src = coding_of(graph, node, "src");
  const Coding wei = coding_of(graph, node, "wei");
  const DTypeInfo& src_type = info(graph.tensors[src.codes].dtype);
  const DTypeInfo& dst_type = info(graph.result().dtype);
  const bool has_fractions = info(graph.input(node, "src").dtype).is_float ||
                             info(graph.input(node, "wei").dtype).is_float || dst_scale_of(graph);
  if (!dst_type.is_float && has_fractions) fills.emplace_back("odd-halves");
  // Short sums of `one-signed` are so alike that all of them may wrap to one side, and saturate.
  const int64_t depth = graph.input(node, "src").dims.back();
  if (!has_fractions && dst_type.bytes == 1 && depth < 256) fills.emplace_back("full-range");
  const auto has_groups = [&](const Coding& coding, size_t from_back) {
    const Dims dims = coding.scale ? graph.tensors[*coding.scale].dims : Dims();
    return dims.size() >= from_back && dims[dims.size() - from_back] > 1;
  };
  if (has_groups(src, 1) || has_groups(wei, 2)) fills.emplace_back("group-scales");
  // Two integers span too few bits to gain from it.
  const bool has_floats = src_type.is_float || info(graph.tensors[wei.codes].dtype).is_float;
  const bool is_long = depth >= Absorbed::fewest_terms;
  if (has_floats && is_long && (has_inexact_scale(graph, src) || has_inexact_scale(graph, wei)))
    fills.emplace_back("absorbed");
  // A float kernel may add up all of src to take out the zero points, which hides a lone term.
  if (wei.zero_point && src_type.is_float) std::erase(fills, "single-wei");
  if (src_type.has_nan || info(graph.tensors[wei.codes].dtype).has_nan)
    fills.emplace_back("specials");
  return fills;
}

double plan_matmul_fill(const FillPlan& plan) {
  const Factor src(plan, "src");
  const Factor wei(plan, "wei");
  if (plan.fill == "single-tie") {
    plan_single_tie(plan, src, wei);
    return 2;
  }
  if (is_coded(plan.graph, plan.node) || plan.fill == "in-range" || plan.fill == "one-signed" ||
      wants_ties(plan.fill) || plan.fill == "group-scales" || plan.fill == "absorbed") {
    return plan_coded_matmul_fill(plan);
  }
  if (plan.fill == "witness") plan_witness(plan, src, wei);
  if (plan.fill == "twelve-bit") plan_twelve_bits(plan, src);
  if (plan.fill == "cancelling") plan_cancelling(plan, src, wei);
  if (plan.fill == "single-src") plan_single_term(plan, src, wei);
  if (plan.fill == "single-wei" || plan.fill == "single-bias") plan_single_term(plan, wei, src);
  // A kernel that skips zeros drops the NaN of 0 * inf.
  if (plan.fill == "specials" && plan.free("src") != nullptr)
    plan.free("src")->pattern.density = 0.75;
  if (plan.fill == "tiny") plan.set("wei", Pattern::normal());
  if (plan.target > 0) steer(plan, src, wei);
  if (plan.weights != Weights::dense && plan.free("wei") != nullptr) return thin_weights(plan, wei);
  return plan.magnitude("src") * plan.magnitude("wei") * std::sqrt(static_cast<double>(src.depth));
}

}  // namespace ulpgate
