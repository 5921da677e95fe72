#include "backends/onednn/names.hpp"

#include "core/error.hpp"

namespace ulpgate::onednn {
namespace {

using enum dnnl::algorithm;
using Algorithms = std::map<std::string, dnnl::algorithm>;

dnnl::algorithm look_up(const Algorithms& algorithms, const Node& node) {
  const auto found = algorithms.find(node.attrs.text("alg"));
  if (found == algorithms.end()) {
    throw Unsupported("oneDNN has no {} algorithm {}", node.op, node.attrs.text("alg"));
  }
  return found->second;
}

}  // namespace

dnnl::memory::data_type type_of(DType dtype) {
  using enum dnnl::memory::data_type;
  // A primitive has no bool: its comparisons store 0 or 1, and its select reads s8.
  static const std::map<DType, dnnl::memory::data_type> types{
      {DType::f32, f32}, {DType::f16, f16}, {DType::bf16, bf16}, {DType::s32, s32},
      {DType::s8, s8},   {DType::u8, u8},   {DType::boolean, s8}};
  return types.contains(dtype) ? types.at(dtype) : narrow_type(dtype);
}

Desc desc_of(const Dims& dims, DType dtype, const Layout& layout) {
  if (!layout.is_plain()) return blocked_desc(dims, type_of(dtype), layout);
  return {dims, type_of(dtype), layout.strides};
}

Function function_of(const Node& eltwise) {
  static const Algorithms algorithms{{"abs", eltwise_abs},
                                     {"clip", eltwise_clip},
                                     {"clip_v2", eltwise_clip_v2},
                                     {"elu", eltwise_elu},
                                     {"exp", eltwise_exp},
                                     {"gelu_erf", eltwise_gelu_erf},
                                     {"gelu_tanh", eltwise_gelu_tanh},
                                     {"linear", eltwise_linear},
                                     {"log", eltwise_log},
                                     {"logistic", eltwise_logistic},
                                     {"mish", eltwise_mish},
                                     {"pow", eltwise_pow},
                                     {"relu", eltwise_relu},
                                     {"round", eltwise_round},
                                     {"sqrt", eltwise_sqrt},
                                     {"square", eltwise_square},
                                     {"swish", eltwise_swish},
                                     {"tanh", eltwise_tanh}};
  static const Algorithms keeping_dst{
      {"clip_v2", eltwise_clip_v2_use_dst_for_bwd}, {"elu", eltwise_elu_use_dst_for_bwd},
      {"exp", eltwise_exp_use_dst_for_bwd},         {"logistic", eltwise_logistic_use_dst_for_bwd},
      {"relu", eltwise_relu_use_dst_for_bwd},       {"sqrt", eltwise_sqrt_use_dst_for_bwd},
      {"tanh", eltwise_tanh_use_dst_for_bwd}};
  const std::string& alg = eltwise.attrs.text("alg");
  const auto alpha = static_cast<float>(eltwise.attrs.real("alpha"));
  const auto beta = static_cast<float>(eltwise.attrs.real("beta"));
  if (alg == "soft_relu" || alg == "hardswish" || alg == "hardsigmoid") {
    return parametric_function(alg, alpha, beta);
  }
  return {look_up(eltwise.attrs.flag("use_dst") ? keeping_dst : algorithms, eltwise), alpha, beta};
}

dnnl::algorithm softmax_algorithm(const Node& softmax) {
  return softmax.attrs.text("alg") == "softmax" ? softmax_accurate : softmax_log;
}

dnnl::algorithm binary_algorithm(const Node& binary) {
  static const Algorithms algorithms{{"add", binary_add}, {"sub", binary_sub}, {"mul", binary_mul},
                                     {"div", binary_div}, {"max", binary_max}, {"min", binary_min},
                                     {"ge", binary_ge},   {"gt", binary_gt},   {"le", binary_le},
                                     {"lt", binary_lt},   {"eq", binary_eq},   {"ne", binary_ne}};
  return look_up(algorithms, binary);
}

dnnl::algorithm reduction_algorithm(const Node& reduce) {
  static const Algorithms algorithms{{"sum", reduction_sum},
                                     {"mean", reduction_mean},
                                     {"max", reduction_max},
                                     {"min", reduction_min},
                                     {"mul", reduction_mul},
                                     {"norm_lp_max", reduction_norm_lp_max},
                                     {"norm_lp_sum", reduction_norm_lp_sum},
                                     {"norm_lp_power_p_max", reduction_norm_lp_power_p_max},
                                     {"norm_lp_power_p_sum", reduction_norm_lp_power_p_sum}};
  return look_up(algorithms, reduce);
}

dnnl::fpmath_mode fpmath_of(const Node& matmul) {
  using enum dnnl::fpmath_mode;
  static const std::map<std::string, dnnl::fpmath_mode> modes{
      {"strict", strict}, {"bf16", bf16}, {"f16", f16}, {"any", any}};
  const std::string& mode = matmul.attrs.text("fpmath");
  return mode == "tf32" ? tf32_mode() : modes.at(mode);
}

}  // namespace ulpgate::onednn
