#include "backends/onednn/version.hpp"

#if DNNL_VERSION_MAJOR < 3

#include <algorithm>

#include "core/error.hpp"

namespace ulpgate::onednn {
namespace {

[[noreturn]] void lacks(std::string_view feature) {
  throw Unsupported("oneDNN 2 has no {}", feature);
}

void check_is_plain(const QuantAttribute& attribute, dnnl::memory::data_type type) {
  if (attribute.is_on_host) lacks("host scalars");
  if (!attribute.groups.empty()) lacks("groups of scales or zero points");
  if (attribute.type != type) lacks("scales but f32, or zero points but s32");
}

// Its scale multiplies the finished sum, and the bias with it.
void check_scales_result(const Node& matmul, const QuantAttribute& scales) {
  const int columns = 1 << (scales.dims.size() - 1);
  if (matmul.input("bias")) lacks("scale that leaves the bias alone");
  if (scales.mask != 0 && (scales.argument != DNNL_ARG_WEIGHTS || scales.mask != columns)) {
    lacks("scales of a matmul but common ones and those for the columns of wei");
  }
}

Binding append_scale(dnnl::post_ops& post_ops, dnnl::algorithm algorithm,
                     const QuantAttribute& scales) {
  const Desc desc(scales.dims, scales.type, row_major_strides(scales.dims));
  const int position = DNNL_ARG_ATTR_MULTIPLE_POST_OP(post_ops.len());
  post_ops.append_binary(algorithm, desc);
  return {position | DNNL_ARG_SRC_1, desc};
}

}  // namespace

KernelDesc describe_eltwise(const Attributes& attributes, const Function& function,
                            const Desc& data) {
  return describe<dnnl::eltwise_forward>(attributes, dnnl::prop_kind::forward_inference,
                                         function.algorithm, data, function.alpha, function.beta);
}

KernelDesc describe_prelu(const Attributes& attributes, const Desc& data, const Desc& slope) {
  return describe<dnnl::prelu_forward>(attributes, dnnl::prop_kind::forward_inference, data, slope);
}

KernelDesc describe_bnorm(const Attributes& attributes, const Normalization& norm,
                          const Desc& data) {
  return describe<dnnl::batch_normalization_forward>(attributes, norm.kind, data, norm.epsilon,
                                                     norm.flags);
}

KernelDesc describe_lnorm(const Attributes& attributes, const Normalization& norm, const Desc& src,
                          const Desc& /*dst*/, const Desc& statistics,
                          dnnl::memory::data_type /*scale_type*/) {
  return describe<dnnl::layer_normalization_forward>(attributes, norm.kind, src, statistics,
                                                     norm.epsilon, norm.flags);
}

KernelDesc describe_gnorm(const Attributes& /*attributes*/, const Normalization& /*norm*/,
                          const Desc& /*src*/, const Desc& /*dst*/, int64_t /*groups*/) {
  lacks("group norm");
}

KernelDesc describe_select(const Attributes& /*attributes*/, const Desc& /*src*/,
                           const Desc& /*src1*/, const Desc& /*cond*/, const Desc& /*dst*/) {
  lacks("select");
}

void append_select(dnnl::post_ops& /*post_ops*/, const Desc& /*src1*/, const Desc& /*cond*/) {
  lacks("select");
}

// Its matmul accepts one, and then refuses the slopes when it runs.
void append_prelu(dnnl::post_ops& /*post_ops*/, int /*mask*/) { lacks("prelu post-op"); }

void append_eltwise(dnnl::post_ops& post_ops, const Function& function) {
  post_ops.append_eltwise(/*scale=*/1, function.algorithm, function.alpha, function.beta);
}

Binding set_scales(Attributes& attributes, dnnl::post_ops& post_ops, const Node& op,
                   const QuantAttribute& scales) {
  check_is_plain(scales, dnnl::memory::data_type::f32);
  if (scales.argument == DNNL_ARG_DST) {
    return append_scale(post_ops, dnnl::algorithm::binary_div, scales);
  }
  if (op.op == "binary") {
    attributes.set_scales(scales.argument, scales.mask, {DNNL_RUNTIME_F32_VAL});
    return {DNNL_ARG_ATTR_INPUT_SCALES | scales.argument, scales.flat()};
  }
  if (op.op == "matmul") check_scales_result(op, scales);
  int mask = 0;
  std::vector<float> earlier;
  attributes.get_output_scales(mask, earlier);
  if (earlier != std::vector{1.0F}) {
    return append_scale(post_ops, dnnl::algorithm::binary_mul, scales);
  }
  attributes.set_output_scales(scales.mask, {DNNL_RUNTIME_F32_VAL});
  return {DNNL_ARG_ATTR_OUTPUT_SCALES, scales.flat()};
}

Binding set_zero_points(Attributes& attributes, const QuantAttribute& zero_points) {
  check_is_plain(zero_points, dnnl::memory::data_type::s32);
  attributes.set_zero_points(zero_points.argument, zero_points.mask, {DNNL_RUNTIME_S32_VAL});
  return {DNNL_ARG_ATTR_ZERO_POINTS | zero_points.argument, zero_points.flat()};
}

dnnl::memory memory_at(const Desc& desc, void* data) { return {desc, cpu_engine(), data}; }

Function parametric_function(const std::string& alg, float alpha, float beta) {
  using enum dnnl::algorithm;
  if (alg == "soft_relu" && alpha == 1) return {eltwise_soft_relu};
  if (alg == "soft_relu" && alpha == -1) return {eltwise_logsigmoid};
  if (alg == "hardswish" && alpha == 1.0F / 6 && beta == 0.5F) return {eltwise_hardswish};
  lacks(alg == "hardsigmoid" ? alg : alg + " with these parameters");
}

dnnl::memory::data_type narrow_type(DType dtype) { lacks(to_string(dtype)); }
dnnl::normalization_flags rms_flag() { lacks("RMS norm"); }
dnnl::normalization_flags add_relu_flag() { lacks("bnorm with add and relu"); }
dnnl::fpmath_mode tf32_mode() { lacks("fpmath mode tf32"); }

void set_fpmath_mode(Attributes& attributes, dnnl::fpmath_mode mode, bool applies_to_integers) {
  if (applies_to_integers) lacks("fpmath mode for integers");
  attributes.set_fpmath_mode(mode);
}

void set_accumulation_mode(Attributes& /*attributes*/, const std::string& mode) {
  if (mode != "strict" && mode != "f32") lacks("accumulation modes");
}

// The descriptor is an open struct, so any blocking can be written into it.
Desc blocked_desc(const Dims& dims, dnnl::memory::data_type type, const Layout& layout) {
  if (layout.blocks.size() > DNNL_MAX_NDIMS) lacks("layout with so many blocks");
  Desc desc(dims, type, row_major_strides(dims));
  std::ranges::copy(layout.padded(dims), desc.data.padded_dims);
  dnnl_blocking_desc_t& blocking = desc.data.format_desc.blocking;
  std::ranges::copy(layout.strides, blocking.strides);
  for (const Block& block : layout.blocks) {
    blocking.inner_idxs[blocking.inner_nblks] = block.axis;
    blocking.inner_blks[blocking.inner_nblks++] = block.extent;
  }
  return desc;
}

std::optional<Layout> layout_of(const Desc& desc) {
  if (desc.data.format_kind != dnnl_blocked) return std::nullopt;
  const dnnl_blocking_desc_t& blocking = desc.data.format_desc.blocking;
  Layout layout{Dims(blocking.strides, blocking.strides + desc.data.ndims), {}};
  for (int i = 0; i < blocking.inner_nblks; ++i)
    layout.blocks.push_back({blocking.inner_idxs[i], blocking.inner_blks[i]});
  return layout;
}

Desc open_blocked_desc(const Tensor& /*tensor*/, const Dims& /*dims*/,
                       dnnl::memory::data_type /*type*/) {
  lacks("blocked layout with run-time dimensions");
}

std::map<std::string, dnnl::cpu_isa> newer_isas() { return {}; }

}  // namespace ulpgate::onednn

#endif
