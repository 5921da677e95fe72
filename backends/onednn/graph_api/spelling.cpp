#include "backends/onednn/graph_api/spelling.hpp"

#include <algorithm>
#include <span>

#include "backends/onednn/names.hpp"

namespace ulpgate::onednn {
namespace {

using enum dnnl::graph::op::kind;
using Spelled = std::optional<Spelling>;

float real(const Node& node, std::string_view key) {
  return static_cast<float>(node.attrs.real(key));
}

Spelled by_algorithm(const Node& node, const std::map<std::string, Spelling>& spellings) {
  const auto found = spellings.find(node.attrs.text("alg"));
  return found == spellings.end() ? Spelled() : found->second;
}

Spelled spell_eltwise(const Node& node) {
  const std::string& alg = node.attrs.text("alg");
  const float alpha = real(node, "alpha");
  const float beta = real(node, "beta");
  if (alg == "relu" && alpha == 0) return Spelling{ReLU};
  if ((alg == "swish" || alg == "pow") && alpha != 1) return std::nullopt;
  if (alg == "hardswish" && (alpha != 1.0F / 6 || beta != 0.5F)) return std::nullopt;
  const Spelling clamp{Clamp, {{OpAttr::min, alpha}, {OpAttr::max, beta}}};
  const Spelling gelu{GELU, {{OpAttr::mode, alg}}};
  return by_algorithm(
      node, {{"abs", {Abs}},
             {"clip", clamp},
             {"clip_v2", clamp},
             {"elu", {Elu, {{OpAttr::alpha, alpha}}}},
             {"exp", {Exp}},
             {"gelu_erf", gelu},
             {"gelu_tanh", gelu},
             {"hardsigmoid", {HardSigmoid, {{OpAttr::alpha, alpha}, {OpAttr::beta, beta}}}},
             {"hardswish", {HardSwish}},
             {"log", {Log}},
             {"logistic", {Sigmoid}},
             {"mish", {Mish}},
             {"pow", {Pow, {{OpAttr::beta, beta}}}},
             {"relu", {LeakyReLU, {{OpAttr::alpha, alpha}}}},
             {"round", {Round}},
             {"soft_relu", {SoftPlus, {{OpAttr::beta, alpha}}}},
             {"sqrt", {Sqrt}},
             {"square", {Square}},
             {"swish", {Sigmoid}},
             {"tanh", {Tanh}}});
}

Spelled spell_binary(const Node& node) {
  Spelled spelled = by_algorithm(
      node,
      {{"add", {Add}},
       {"sub", {Subtract}},
       {"mul", {Multiply}},
       {"div", {Divide}},
       {"max", {Maximum}},
       {"min", {Minimum}},
       {"ge", {GreaterEqual}},
       {"prelu",
        {PReLU,
         {{OpAttr::data_format, std::string("NCX")}, {OpAttr::per_channel_broadcast, false}}}}});
  if (spelled) spelled->input_roles = {"src", "src1"};
  return spelled;
}

Spelled spell_reduce(const Node& node) {
  std::map<std::string, Spelling> spellings{{"sum", {ReduceSum}},
                                            {"mean", {ReduceMean}},
                                            {"max", {ReduceMax}},
                                            {"min", {ReduceMin}},
                                            {"mul", {ReduceProd}}};
  const float p = real(node, "p");
  if (real(node, "eps") == 0 && (p == 1 || p == 2)) {
    spellings["norm_lp_sum"] = spellings["norm_lp_max"] = {p == 1 ? ReduceL1 : ReduceL2};
  }
  const Dims axes = node.attrs.integers("axes");
  Spelled spelled = axes.empty() ? std::nullopt : by_algorithm(node, spellings);
  if (spelled) spelled->attrs = {{OpAttr::axes, axes}, {OpAttr::keep_dims, true}};
  return spelled;
}

Spelled spell_softmax(const Node& node) {
  Spelling spelling{SoftMax, {{OpAttr::axis, node.attrs.integer("axis")}}};
  if (node.attrs.text("alg") == "logsoftmax") {
    if (node.attrs.flag("inf_as_zero")) return std::nullopt;
    spelling.kind = LogSoftmax;
  } else {
    spelling.output_roles.emplace_back("stats");
    if (node.attrs.flag("inf_as_zero")) spelling.attrs[OpAttr::mode] = std::string("inf_as_zero");
  }
  return spelling;
}

Spelled spell_lnorm(const Graph& graph, const Node& node) {
  if (node.attrs.integer("axis") + 1 != std::ssize(graph.dst(node).dims)) return std::nullopt;
  Spelling spelling{RMSNorm,
                    {{OpAttr::epsilon, real(node, "eps")}, {OpAttr::begin_norm_axis, int64_t{-1}}},
                    {"src", "scale"}};
  if (node.attrs.flag("rms")) return spelling;
  const bool is_affine = node.input("scale").has_value();
  if (is_affine != node.input("shift").has_value() || node.outputs.size() == 2) return std::nullopt;
  spelling.kind = LayerNorm;
  spelling.attrs.insert(
      {{OpAttr::use_affine, is_affine}, {OpAttr::keep_stats, node.outputs.size() > 1}});
  spelling.input_roles.emplace_back("shift");
  spelling.output_roles = {"dst", "mean", "var"};
  return spelling;
}

// The API's training op also updates running statistics, which ulpgate's bnorm does not have.
Spelled spell_bnorm(const Node& node) {
  const std::vector<std::string> roles{"src", "scale", "shift", "mean", "var"};
  if (node.inputs.size() != roles.size() || node.attrs.integer("axis") != 1) return std::nullopt;
  return Spelling{BatchNormInference,
                  {{OpAttr::epsilon, real(node, "eps")}, {OpAttr::data_format, std::string("NCX")}},
                  roles};
}

Spelling spell_concat(const Node& node) {
  Spelling spelling{Concat, {{OpAttr::axis, node.attrs.integer("axis")}}};
  spelling.input_roles.clear();
  for (const Port& port : node.inputs) spelling.input_roles.push_back(port.role);
  return spelling;
}

// The axis of dst along which the scale has a value for each index. -1 for a single value, and
// nothing for any other shape.
std::optional<int64_t> scaled_axis(const Dims& dst, const Dims& scale) {
  const int64_t count = element_count(scale);
  if (count == 1) return -1;
  const int64_t axis = std::ssize(dst) - (scale.end() - std::ranges::find(scale, count));
  return axis < std::ssize(dst) && dst[axis] == count ? std::optional(axis) : std::nullopt;
}

bool has_scale_for_each_zero_point(const Graph& graph, const Node& node) {
  return node.input("scale") &&
         (!node.input("zero_point") ||
          graph.input(node, "zero_point").dims == graph.input(node, "scale").dims);
}

bool is_static_conversion(const Graph& graph, const Node& node) {
  if (!node.op.ends_with("quantize") || !has_scale_for_each_zero_point(graph, node)) return false;
  const Tensor& src = graph.input(node, "src");
  const bool encodes = node.op == "quantize";
  const auto is_readable = [&](const Port& port) {
    const Tensor& tensor = graph.tensors[port.tensor];
    return tensor.kind == TensorKind::input && tensor.layout.is_plain() &&
           !is_packed(tensor.dtype) && (port.role == "scale" || !info(tensor.dtype).is_float);
  };
  return (encodes ? src : graph.dst(node)).dtype == DType::f32 &&
         info((encodes ? graph.dst(node) : src).dtype).bits == 8 &&
         scaled_axis(src.dims, graph.input(node, "scale").dims) &&
         std::ranges::all_of(std::span(node.inputs).subspan(1), is_readable);
}

Spelled spell_conversion(const Graph& graph, const Node& node, const Constants& constants) {
  if (!has_scale_for_each_zero_point(graph, node)) return std::nullopt;
  const Dims& dims = graph.dst(node).dims;
  const Dims& scale = graph.input(node, "scale").dims;
  const std::optional<int64_t> axis = scaled_axis(dims, scale);
  const bool encodes = node.op == "quantize";
  Spelling spelling{encodes ? DynamicQuantize : DynamicDequantize,
                    {{OpAttr::qtype, std::string(axis == -1 ? "per_tensor" : "per_channel")},
                     {OpAttr::axis, std::max<int64_t>(axis.value_or(0), 0)}},
                    {"src", "scale", "zero_point"}};
  if (is_static_conversion(graph, node)) {
    spelling.kind = encodes ? Quantize : Dequantize;
    spelling.input_roles = {"src"};
    spelling.absorbed_inputs = node.inputs.size() - 1;
    const std::vector<float>& scales = constants.at(*node.input("scale"));
    spelling.attrs[OpAttr::scales] = scales;
    if (const std::optional<TensorId> id = node.input("zero_point")) {
      spelling.attrs[OpAttr::zps] = Dims(constants.at(*id).begin(), constants.at(*id).end());
    }
    return spelling;
  }
  if (axis == -1 || (axis && scale.size() == 1)) return spelling;
  if (encodes || scale.size() != dims.size()) return std::nullopt;
  Dims groups = dims;
  std::ranges::transform(dims, scale, groups.begin(), group_along);
  spelling.attrs = {{OpAttr::qtype, std::string("per_group")}, {OpAttr::group_shape, groups}};
  return spelling;
}

// The API has no run-time dimensions.
bool has_runtime_axes(const Node& node) {
  return std::ranges::any_of(node.attrs.values, [](const auto& attr) {
    return attr.first.starts_with("runtime") && attr.second != "0";
  });
}

}  // namespace

Constants constants_of(const Graph& graph) {
  Constants constants;
  for (const Node& node : graph.nodes) {
    if (!is_static_conversion(graph, node)) continue;
    for (const Port& port : std::span(node.inputs).subspan(1)) {
      constants[port.tensor].assign(graph.tensors[port.tensor].count(), 1);
    }
  }
  return constants;
}

Spelled spell(const Graph& graph, const Node& node, const Constants& constants) {
  if (has_runtime_axes(node)) return std::nullopt;
  if (node.op.ends_with("quantize")) return spell_conversion(graph, node, constants);
  const Tensor& dst = graph.dst(node);
  if (node.op == "eltwise") return spell_eltwise(node);
  if (node.op == "binary") return spell_binary(node);
  if (node.op == "reduce") return spell_reduce(node);
  if (node.op == "softmax") return spell_softmax(node);
  if (node.op == "lnorm") return spell_lnorm(graph, node);
  if (node.op == "bnorm") return spell_bnorm(node);
  if (node.op == "concat") return spell_concat(node);
  if (node.op == "select") return Spelling{Select, {}, {"cond", "src", "src1"}};
  if (node.op == "matmul") {
    return Spelling{
        MatMul, {{OpAttr::accumulation_mode, node.attrs.text("acc_mode")}}, {"src", "wei", "bias"}};
  }
  if (node.op == "reorder") {
    return Spelling{graph.input(node, "src").dtype == dst.dtype ? Reorder : TypeCast};
  }
  if (node.op == "reshape") {
    return Spelling{StaticReshape, {{OpAttr::shape, dst.dims}, {OpAttr::special_zero, false}}};
  }
  if (node.op == "transpose") {
    return Spelling{StaticTranspose, {{OpAttr::order, node.attrs.integers("perm")}}};
  }
  if (node.op == "gen_index") {
    return Spelling{GenIndex, {{OpAttr::axis, node.attrs.integer("axis")}}};
  }
  return std::nullopt;
}

}  // namespace ulpgate::onednn
