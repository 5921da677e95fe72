#include "reference/ops/causes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "reference/coding.hpp"
#include "reference/ops/matmul/depth.hpp"

namespace ulpgate {
namespace {

// The row of src or the column of wei behind one element of dst, or what `view` has for it.
std::vector<double> vector_at(const Context& context, const Node& node, std::string_view role,
                              const View& view, int64_t index) {
  const Dims& dims = context.graph.input(node, role).dims;
  const size_t depth_axis = depth_axis_of(role, dims);
  Dims at = coordinates_of(index, context.graph.dst(node).dims);
  at.erase(at.begin(), at.end() - std::ssize(dims));
  // The view's axes are the operand's last, and each of its elements may serve a group.
  View line = view;
  int64_t group = dims[depth_axis];
  for (size_t own = 0; own < view.dims.size(); ++own) {
    const size_t axis = own + dims.size() - view.dims.size();
    const int64_t size = dims[axis] / view.dims[own];
    if (axis == depth_axis) group = size;
    if (axis != depth_axis) line = line.sliced(own, at[axis] % dims[axis] / size, 1);
  }
  std::vector<double> values;
  for (const double value : values_of(line)) values.insert(values.end(), group, value);
  return values;
}

std::vector<double> products_at(const Context& context, const Node& node, int64_t index) {
  std::vector<double> products = vector_at(context, node, "src", context.view(node, "src"), index);
  const auto column = vector_at(context, node, "wei", context.view(node, "wei"), index);
  for (size_t k = 0; k < products.size(); ++k) products[k] *= column[k];
  return products;
}

// Such a row or column as it is stored.
struct CodedVector {
  CodedVector(const Context& context, const Node& node, std::string_view role, int64_t index) {
    const auto read = [&](std::optional<TensorId> id, double otherwise) {
      return id ? vector_at(context, node, role, context.views[*id], index)
                : std::vector(codes.size(), otherwise);
    };
    const Coding coding = coding_of(context.graph, node, role);
    codes = read(coding.codes, 0);
    scales = read(coding.scale, 1);
    zero_points = read(coding.zero_point, 0);
  }

  std::vector<double> codes, scales, zero_points;
};

double bias_at(const Context& context, const Node& node, int64_t index) {
  return node.input("bias") ? operand_at(context, node, "bias", index) : 0;
}

Predict miscounted(const Context& context, const Node& node, Miscount miscount) {
  return [&context, &node, miscount](std::string_view, int64_t index) {
    return Prediction{miscount.sum(products_at(context, node, index)) +
                      bias_at(context, node, index)};
  };
}

// The right value, plus what `error` makes of the stored operands and the bias.
Predict off_by(
    const Context& context, const Node& node,
    const std::function<double(const CodedVector&, const CodedVector&, double bias)>& error) {
  return [=, &context, &node](std::string_view role, int64_t index) {
    return Prediction{miscounted(context, node, {})(role, index).value +
                      error(CodedVector(context, node, "src", index),
                            CodedVector(context, node, "wei", index),
                            bias_at(context, node, index))};
  };
}

std::vector<Hypothesis> of_bias(const Context& context, const Node& node, bool is_scaled) {
  const DType dtype = context.graph.dst(node).dtype;
  const auto sum_at = [&context, &node](int64_t index) {
    return Miscount().sum(products_at(context, node, index));
  };
  std::vector<Hypothesis> list{
      {{"narrow-intermediate",
        fmt::format("the sum is rounded to {} before the bias is added", to_string(dtype))},
       [=, &context, &node](std::string_view, int64_t index) {
         return Prediction{round_to(dtype, sum_at(index)) + bias_at(context, node, index)};
       }},
      {{"input-ignored", "the bias is not added"},
       [=](std::string_view, int64_t index) { return Prediction{sum_at(index)}; },
       true}};
  if (!is_scaled) return list;
  list.push_back(
      {{"bias-scaled", "the bias is added before the scales are applied"},
       off_by(context, node, [](const CodedVector& a, const CodedVector& b, double bias) {
         return bias * (a.scales.front() * b.scales.front() - 1);
       })});
  return list;
}

// Instructions that multiply bytes in pairs take an unsigned src, so a signed one is moved up
// first.
Hypothesis saturating_pairs(const Context& context, const Node& node, double shift) {
  const auto error = [shift](const CodedVector& a, const CodedVector& b, double /*bias*/) {
    double total = 0;
    for (size_t k = 0; k + 1 < a.codes.size(); k += 2) {
      const double pair =
          (a.codes[k] + shift) * b.codes[k] + (a.codes[k + 1] + shift) * b.codes[k + 1];
      total += (std::clamp<double>(pair, INT16_MIN, INT16_MAX) - pair) * a.scales[k] * b.scales[k];
    }
    return total;
  };
  return {{"pairs-saturate", fmt::format("pairs of products saturate in 16 bits{}",
                                         shift > 0 ? ", once 128 is added to src" : "")},
          off_by(context, node, error),
          true};
}

Hypothesis zero_points_lost_after(const Context& context, const Node& node, int64_t first) {
  const auto error = [first](const CodedVector& a, const CodedVector& b, double /*bias*/) {
    double total = 0;
    for (size_t k = first; k < a.codes.size(); ++k) {
      const double right = (a.codes[k] - a.zero_points[k]) * (b.codes[k] - b.zero_points[k]);
      total += (a.codes[k] * b.codes[k] - right) * a.scales[k] * b.scales[k];
    }
    return total;
  };
  return {{"zero-point-in-tail", fmt::format("no zero point is subtracted from term {} on", first)},
          off_by(context, node, error)};
}

}  // namespace

std::vector<Hypothesis> matmul_hypotheses(const Context& context, const Node& node) {
  const Coding src = coding_of(context.graph, node, "src");
  const Coding wei = coding_of(context.graph, node, "wei");
  const DType src_type = context.graph.tensors[src.codes].dtype;
  const DType wei_type = context.graph.tensors[wei.codes].dtype;
  const int64_t depth = context.graph.input(node, "src").dims.back();
  std::vector<Hypothesis> list;
  if (node.input("bias")) list = of_bias(context, node, depth > 0 && (src.scale || wei.scale));
  for (const int64_t width : vector_widths) {
    if ((src.zero_point || wei.zero_point) && depth > width && depth % width != 0)
      list.push_back(zero_points_lost_after(context, node, depth - depth % width));
  }
  if (depth == 0 || info(src_type).is_float || info(wei_type).is_float) return list;

  list.push_back(saturating_pairs(context, node, 0));
  if (src_type == DType::s8) list.push_back(saturating_pairs(context, node, 128));
  const auto terms_at = [&context, &node](int64_t index) {
    CodedVector a(context, node, "src", index);
    const CodedVector b(context, node, "wei", index);
    for (size_t k = 0; k < a.codes.size(); ++k) a.codes[k] *= b.codes[k];
    return std::pair(a.codes, a.scales.front() * b.scales.front());
  };
  list.push_back(integers_added_in_f32(context, node, miscounted(context, node, {}), terms_at,
                                       {src.codes, wei.codes}));
  return list;
}

SumRig matmul_rig(const Graph& graph, const Node& node) {
  const Dims& src = graph.input(node, "src").dims;
  const Dims& wei = graph.input(node, "wei").dims;
  return {.operands = {{"src", {depth_axis_of("src", src)}}, {"wei", {depth_axis_of("wei", wei)}}},
          .terms = src.back(),
          .miscounted = miscounted};
}

}  // namespace ulpgate
