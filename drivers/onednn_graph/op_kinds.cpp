#include "drivers/onednn_graph/op_kinds.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "drivers/onednn_graph/quantization.hpp"
#include "drivers/onednn_graph/translator.hpp"

namespace ulpgate::onednn_graph {
namespace {

using Text = std::string;

bool flag(const Translator& to, std::string_view key, const char* fallback) {
  return parse_bool(to.op().attr(key, fallback));
}

Dims input_dims(Translator& to, size_t index) { return to.tensor(to.input(index)).dims; }

int64_t channel_axis(Translator& to) {
  const auto last = std::ssize(input_dims(to, 0)) - 1;
  return to.op().attr("data_format", "NXC") == "NCX" ? std::min<int64_t>(1, last) : last;
}

// Inputs `first` and on, as far as the op has them.
void add_optional(Translator& to, std::vector<Port>& ports, size_t first,
                  std::initializer_list<const char*> roles) {
  for (const char* role : roles) {
    if (first < to.op().inputs.size()) ports.push_back({role, to.input(first++)});
  }
}

void add_reshaped_result(Translator& to, TensorId source, const Dims& dims) {
  to.add_result("reshape", {{{"shape", dims.empty() ? "1" : join(dims, ",")}}}, {{"src", source}});
}

void eltwise_with(Translator& to, const Text& alg, const Text& alpha, const Text& beta = "0") {
  to.add_result("eltwise", {{{"alg", alg}, {"alpha", alpha}, {"beta", beta}}},
                {{"src", to.input(0)}});
}

void eltwise(Translator& to, const char* alg) { eltwise_with(to, alg, "0"); }

void sloped(Translator& to, const char* alg) {
  eltwise_with(to, alg, to.op().attrs.text("alpha"), to.op().attr("beta", "0"));
}

void clamp(Translator& to, const char* alg) {
  eltwise_with(to, alg, to.op().attrs.text("min"), to.op().attrs.text("max"));
}

void gelu(Translator& to, const char* alg) { eltwise_with(to, to.op().attr("mode", alg), "0"); }
void hard_swish(Translator& to, const char* alg) { eltwise_with(to, alg, "0.16666667", "0.5"); }
void soft_plus(Translator& to, const char* alg) {
  eltwise_with(to, alg, to.op().attr("beta", "1"));
}
void reciprocal(Translator& to, const char* alg) { eltwise_with(to, alg, "1", "-1"); }
void power(Translator& to, const char* alg) {
  eltwise_with(to, alg, "1", to.op().attrs.text("beta"));
}

void binary(Translator& to, const char* alg) {
  to.add_result("binary", {{{"alg", alg}}}, {{"src", to.input(0)}, {"src1", to.input(1)}});
}

void per_channel(Translator& to, const char* alg) {
  const TensorId src = to.input(0);
  Dims dims = input_dims(to, 1);
  if (dims.size() == 1 && flag(to, "per_channel_broadcast", "true")) {
    dims.resize(input_dims(to, 0).size() - channel_axis(to), 1);
  }
  to.add_result("binary", {{{"alg", alg}}}, {{"src", src}, {"src1", to.reshaped_input(1, dims)}});
}

void squared_difference(Translator& to, const char* /*alg*/) {
  const TensorId difference = to.add_step(
      "binary", {{{"alg", "sub"}}}, {{"src", to.input(0)}, {"src1", to.input(1)}}, DType::f32);
  to.add_result("eltwise", {{{"alg", "square"}}}, {{"src", difference}});
}

void select(Translator& to, const char* /*alg*/) {
  to.add_result("select", {}, {{"cond", to.input(0)}, {"src", to.input(1)}, {"src1", to.input(2)}});
}

void matmul(Translator& to, const char* /*alg*/) {
  const Dims a = input_dims(to, 0);
  const Dims b = input_dims(to, 1);
  const auto matrix = [&](size_t index, const char* transpose) {
    return flag(to, transpose, "false") ? to.transposed_input(index) : to.input(index);
  };
  std::vector<Port> ports{
      {"src", a.size() == 1 ? to.reshaped_input(0, {1, a[0]}) : matrix(0, "transpose_a")},
      {"wei", b.size() == 1 ? to.reshaped_input(1, {b[0], 1}) : matrix(1, "transpose_b")}};
  add_optional(to, ports, 2, {"bias"});
  Attrs attrs = to.math_mode();
  attrs.values["acc_mode"] = to.op().attr("accumulation_mode", "strict");
  if (a.size() > 1 && b.size() > 1) return to.add_result("matmul", attrs, ports);

  // The axis that made a vector a matrix is dropped again.
  const TensorId product = to.add_step("matmul", attrs, ports, to.result_dtype());
  Dims dims = to.tensor(product).dims;
  if (a.size() == 1) dims.erase(dims.end() - 2);
  if (b.size() == 1) dims.pop_back();
  add_reshaped_result(to, product, dims);
}

void reduce_with(Translator& to, Attrs attrs) {
  if (to.op().inputs.size() > 1) throw Unsupported("ulpgate takes no axes from a tensor");
  const std::vector<Port> ports{{"src", to.input(0)}};
  attrs.values["axes"] = to.op().attr("axes", "");
  if (attrs.text("axes").empty()) return to.add_result("reorder", {}, ports);
  if (flag(to, "keep_dims", "false")) return to.add_result("reduce", attrs, ports);

  const TensorId reduced = to.add_step("reduce", attrs, ports, to.result_dtype());
  Dims dims = to.tensor(reduced).dims;
  constexpr int64_t dropped = -1;
  for (const int64_t axis : attrs.integers("axes"))
    dims[normalize_axis(axis, dims.size())] = dropped;
  std::erase(dims, dropped);
  add_reshaped_result(to, reduced, dims);
}

void reduce(Translator& to, const char* alg) { reduce_with(to, {{{"alg", alg}}}); }
void lp_norm(Translator& to, const char* p) {
  reduce_with(to, {{{"alg", "norm_lp_sum"}, {"p", p}}});
}

void softmax(Translator& to, const char* alg) {
  const bool inf_as_zero = to.op().attr("mode", "none") == "inf_as_zero";
  const Attrs attrs{{{"alg", alg},
                     {"axis", to.op().attr("axis", Text(alg) == "softmax" ? "1" : "-1")},
                     {"inf_as_zero", inf_as_zero ? "true" : "false"}}};
  to.add_result("softmax", attrs, {{"src", to.input(0)}},
                {"dst", to.op().outputs.size() > 1 ? "stats" : ""});
}

void layer_norm(Translator& to, const char* rms) {
  std::vector<Port> ports{{"src", to.input(0)}};
  const Text axis = to.op().attr("begin_norm_axis", "-1");
  Dims dims = input_dims(to, 0);
  dims.erase(dims.begin(), dims.begin() + normalize_axis(parse_integer(axis), dims.size()));
  for (size_t index = 1; index < std::min<size_t>(to.op().inputs.size(), 3); ++index) {
    if (element_count(input_dims(to, index)) != element_count(dims)) {
      throw Unsupported("ulpgate's lnorm does not broadcast its scale or shift");
    }
    ports.push_back({index == 1 ? "scale" : "shift", to.reshaped_input(index, dims)});
  }
  const bool has_statistics = to.op().outputs.size() > 1;
  to.add_result("lnorm", {{{"axis", axis}, {"eps", to.op().attr("epsilon", "1e-5")}, {"rms", rms}}},
                ports, {"dst", has_statistics ? "mean" : "", has_statistics ? "var" : ""});
}

Attrs batch_norm_attrs(Translator& to, const char* training) {
  return {{{"axis", std::to_string(channel_axis(to))},
           {"eps", to.op().attrs.text("epsilon")},
           {"training", training}}};
}

void batch_norm(Translator& to, const char* /*alg*/) {
  to.add_result("bnorm", batch_norm_attrs(to, "false"),
                {{"src", to.input(0)},
                 {"scale", to.input(1)},
                 {"shift", to.input(2)},
                 {"mean", to.input(3)},
                 {"var", to.input(4)}});
}

// Inputs 1 and 2 are the running mean and variance, and outputs 1 and 2 their new values.
void batch_norm_training(Translator& to, const char* /*alg*/) {
  std::vector<Port> ports{{"src", to.input(0)}};
  add_optional(to, ports, 3, {"scale", "shift"});
  to.add_result("bnorm", batch_norm_attrs(to, "true"), ports, {"dst", "", "", "mean", "var"});
  const double momentum = parse_real(to.op().attr("momentum", "0.5"));
  const auto scaled = [&](TensorId source, double factor) {
    return to.add_step("eltwise", {{{"alg", "linear"}, {"alpha", fmt::format("{}", factor)}}},
                       {{"src", source}}, DType::f32);
  };
  for (const size_t index : {1, 2}) {
    to.add_result("binary", {{{"alg", "add"}}},
                  {{"src", scaled(to.input(index), momentum)},
                   {"src1", scaled(to.result_id(index + 2), 1 - momentum)}},
                  {"dst"}, index);
    to.mark_output(to.op().outputs[index + 2].id);
  }
}

void reorder(Translator& to, const char* /*alg*/) {
  to.add_result("reorder", {}, {{"src", to.input(0)}});
}

void reshape(Translator& to, const char* /*alg*/) {
  const Dims from = input_dims(to, 0);
  Dims dims = to.op().attrs.integers("shape");
  for (size_t axis = 0; axis < std::min(dims.size(), from.size()); ++axis) {
    if (dims[axis] == 0 && flag(to, "special_zero", "false")) dims[axis] = from[axis];
  }
  add_reshaped_result(to, to.input(0), dims);
}

void transpose(Translator& to, const char* /*alg*/) {
  Dims order = to.op().attrs.integers("order");
  for (int64_t& axis : order) axis = normalize_axis(axis, order.size());
  to.add_result("transpose", {{{"perm", join(order, ",")}}}, {{"src", to.input(0)}});
}

void concat(Translator& to, const char* /*alg*/) {
  std::vector<Port> ports;
  for (size_t index = 0; index < to.op().inputs.size(); ++index) {
    ports.push_back({fmt::format("src{}", index), to.input(index)});
  }
  to.add_result("concat", {{{"axis", to.op().attrs.text("axis")}}}, ports);
}

void gen_index(Translator& to, const char* /*alg*/) {
  to.add_result("gen_index", {{{"axis", to.op().attrs.text("axis")}}}, {{"src", to.input(0)}});
}

void end(Translator& to, const char* /*alg*/) {
  to.input(0);
  to.mark_output(to.op().inputs[0].id);
}

constexpr OpKind op_kinds[] = {
    {"Abs", eltwise, "abs"},
    {"Add", binary, "add"},
    {"BatchNormForwardTraining", batch_norm_training},
    {"BatchNormInference", batch_norm},
    {"BiasAdd", per_channel, "add"},
    {"Clamp", clamp, "clip_v2"},
    {"Concat", concat},
    {"Dequantize", static_conversion, "dequantize"},
    {"Divide", binary, "div"},
    {"DynamicDequantize", dynamic_conversion, "dequantize"},
    {"DynamicQuantize", dynamic_conversion, "quantize"},
    {"Elu", sloped, "elu"},
    {"End", end},
    {"Exp", eltwise, "exp"},
    {"GELU", gelu, "gelu_erf"},
    {"GenIndex", gen_index},
    {"GreaterEqual", binary, "ge"},
    {"HardSigmoid", sloped, "hardsigmoid"},
    {"HardSwish", hard_swish, "hardswish"},
    {"LayerNorm", layer_norm, "false"},
    {"LeakyReLU", sloped, "relu"},
    {"Log", eltwise, "log"},
    {"LogSoftmax", softmax, "logsoftmax"},
    {"MatMul", matmul},
    {"Maximum", binary, "max"},
    {"Minimum", binary, "min"},
    {"Mish", eltwise, "mish"},
    {"Multiply", binary, "mul"},
    {"Pow", power, "pow"},
    {"PReLU", per_channel, "prelu"},
    {"Quantize", static_conversion, "quantize"},
    {"Reciprocal", reciprocal, "pow"},
    {"ReduceL1", lp_norm, "1"},
    {"ReduceL2", lp_norm, "2"},
    {"ReduceMax", reduce, "max"},
    {"ReduceMean", reduce, "mean"},
    {"ReduceMin", reduce, "min"},
    {"ReduceProd", reduce, "mul"},
    {"ReduceSum", reduce, "sum"},
    {"ReLU", eltwise, "relu"},
    {"Reorder", reorder},
    {"RMSNorm", layer_norm, "true"},
    {"Round", eltwise, "round"},
    {"Select", select},
    {"Sigmoid", eltwise, "logistic"},
    {"SoftMax", softmax, "softmax"},
    {"SoftPlus", soft_plus, "soft_relu"},
    {"Sqrt", eltwise, "sqrt"},
    {"Square", eltwise, "square"},
    {"SquaredDifference", squared_difference},
    {"StaticReshape", reshape},
    {"StaticTranspose", transpose},
    {"Subtract", binary, "sub"},
    {"Tanh", eltwise, "tanh"},
    {"TypeCast", reorder},
};

}  // namespace

const OpKind* find_kind(std::string_view name) {
  const auto* found = std::ranges::find(op_kinds, name, &OpKind::name);
  return found == std::end(op_kinds) ? nullptr : found;
}

}  // namespace ulpgate::onednn_graph
