#include "backends/onednn/version.hpp"

#if DNNL_VERSION_MAJOR >= 3

#include <oneapi/dnnl/dnnl_debug.h>

#include <optional>

#include "core/error.hpp"

namespace ulpgate::onednn {
namespace {

// A descriptor is opaque and takes its blocking from a named tag only.
std::optional<dnnl::memory::format_tag> named_tag(const Dims& dims, dnnl::memory::data_type type,
                                                  const Layout& layout) {
  std::string blocks;
  for (const Block& block : layout.blocks) {
    blocks += fmt::format("{}{:c}", block.extent, static_cast<char>('a' + block.axis));
  }
  for (int number = dnnl_a; number < dnnl_format_tag_last; ++number) {
    const std::string_view name = dnnl_fmt_tag2str(static_cast<dnnl_format_tag_t>(number));
    if (name.size() != dims.size() + blocks.size() || !name.ends_with(blocks)) continue;
    const auto tag = static_cast<dnnl::memory::format_tag>(number);
    const Desc desc(dims, type, tag, /*allow_empty=*/true);
    if (!is_empty(desc) && desc.get_strides() == layout.strides) return tag;
  }
  return std::nullopt;
}

// Empty if no tag fits.
Desc desc_from_tag(const Dims& dims, dnnl::memory::data_type type, const Layout& layout) {
  const auto tag = named_tag(dims, type, layout);
  return tag ? Desc(dims, type, *tag) : Desc();
}

Binding binding_of(int kind, const QuantAttribute& attribute) {
  return {kind | attribute.argument,
          attribute.is_on_host ? Desc::host_scalar(attribute.type) : attribute.flat()};
}

}  // namespace

KernelDesc describe_eltwise(const Attributes& attributes, const Function& function,
                            const Desc& data) {
  return describe<dnnl::eltwise_forward>(attributes, dnnl::prop_kind::forward_inference,
                                         function.algorithm, data, data, function.alpha,
                                         function.beta);
}

KernelDesc describe_prelu(const Attributes& attributes, const Desc& data, const Desc& slope) {
  return describe<dnnl::prelu_forward>(attributes, dnnl::prop_kind::forward_inference, data, slope,
                                       data);
}

KernelDesc describe_bnorm(const Attributes& attributes, const Normalization& norm,
                          const Desc& data) {
  return describe<dnnl::batch_normalization_forward>(attributes, norm.kind, data, data,
                                                     norm.epsilon, norm.flags);
}

KernelDesc describe_lnorm(const Attributes& attributes, const Normalization& norm, const Desc& src,
                          const Desc& dst, const Desc& statistics,
                          dnnl::memory::data_type scale_type) {
  return describe<dnnl::layer_normalization_forward>(attributes, norm.kind, src, dst, statistics,
                                                     scale_type, norm.epsilon, norm.flags);
}

KernelDesc describe_gnorm(const Attributes& attributes, const Normalization& norm, const Desc& src,
                          const Desc& dst, int64_t groups) {
  return describe<dnnl::group_normalization_forward>(attributes, norm.kind, src, dst, groups,
                                                     norm.epsilon, norm.flags);
}

KernelDesc describe_select(const Attributes& attributes, const Desc& src, const Desc& src1,
                           const Desc& cond, const Desc& dst) {
  return describe<dnnl::binary>(attributes, dnnl::algorithm::binary_select, src, src1, cond, dst);
}

void append_select(dnnl::post_ops& post_ops, const Desc& src1, const Desc& cond) {
  post_ops.append_binary(dnnl::algorithm::binary_select, src1, cond);
}

void append_prelu(dnnl::post_ops& post_ops, int mask) { post_ops.append_prelu(mask); }

void append_eltwise(dnnl::post_ops& post_ops, const Function& function) {
  post_ops.append_eltwise(function.algorithm, function.alpha, function.beta);
}

Binding set_scales(Attributes& attributes, dnnl::post_ops& /*post_ops*/, const Node& /*op*/,
                   const QuantAttribute& scales) {
  attributes.set_scales(scales.argument, scales.mask, scales.groups, scales.type,
                        scales.is_on_host);
  return binding_of(DNNL_ARG_ATTR_SCALES, scales);
}

Binding set_zero_points(Attributes& attributes, const QuantAttribute& zero_points) {
  attributes.set_zero_points(zero_points.argument, zero_points.mask, zero_points.groups,
                             zero_points.type, zero_points.is_on_host);
  return binding_of(DNNL_ARG_ATTR_ZERO_POINTS, zero_points);
}

dnnl::memory memory_at(const Desc& desc, void* data) {
  if (desc.get_format_kind() != dnnl::memory::format_kind::host_scalar) {
    return {desc, cpu_engine(), data};
  }
  dnnl_memory_t scalar = nullptr;
  dnnl::error::wrap_c_api(dnnl_memory_create_host_scalar(&scalar, desc.get(), data),
                          "could not create a host scalar");
  return dnnl::memory(scalar);
}

Function parametric_function(const std::string& alg, float alpha, float beta) {
  using enum dnnl::algorithm;
  if (alg == "soft_relu") return {eltwise_soft_relu, alpha, beta};
  return {alg == "hardswish" ? eltwise_hardswish : eltwise_hardsigmoid, alpha, beta};
}

dnnl::memory::data_type narrow_type(DType dtype) {
  using enum dnnl::memory::data_type;
  static const std::map<DType, dnnl::memory::data_type> types{{DType::f8_e4m3, f8_e4m3},
                                                              {DType::f8_e5m2, f8_e5m2},
                                                              {DType::f4_e2m1, f4_e2m1},
                                                              {DType::f4_e3m0, f4_e3m0},
                                                              {DType::e8m0, e8m0},
                                                              {DType::s4, s4},
                                                              {DType::u4, u4}};
  return types.at(dtype);
}

dnnl::normalization_flags rms_flag() { return dnnl::normalization_flags::rms_norm; }
dnnl::normalization_flags add_relu_flag() { return dnnl::normalization_flags::fuse_norm_add_relu; }
dnnl::fpmath_mode tf32_mode() { return dnnl::fpmath_mode::tf32; }

void set_fpmath_mode(Attributes& attributes, dnnl::fpmath_mode mode, bool applies_to_integers) {
  attributes.set_fpmath_mode(mode, applies_to_integers);
}

void set_accumulation_mode(Attributes& attributes, const std::string& mode) {
  using enum dnnl::accumulation_mode;
  static const std::map<std::string, dnnl::accumulation_mode> modes{
      {"strict", strict}, {"relaxed", relaxed}, {"any", any},
      {"f32", f32},       {"f16", f16},         {"s32", s32}};
  attributes.set_accumulation_mode(modes.at(mode));
}

Desc blocked_desc(const Dims& dims, dnnl::memory::data_type type, const Layout& layout) {
  if (dims.size() == 1) return {dims, type, Dims{1}};
  Desc desc = desc_from_tag(dims, type, layout);
  if (!is_empty(desc)) return desc;
  // Some layouts have a tag only at rank 3, from which they can be reshaped.
  if (dims.size() == 2) {
    Layout deeper = layout;
    deeper.strides.push_back(std::min(layout.strides[0], layout.strides[1]));
    desc = desc_from_tag({dims[0], dims[1], 1}, type, deeper);
  } else if (layout == parse_layout("tiled", dims)) {
    const Dims folded{element_count({dims.begin(), dims.end() - 2}), dims.end()[-2], dims.back()};
    desc = desc_from_tag(folded, type, parse_layout("tiled", folded));
  }
  if (!is_empty(desc)) desc = desc.reshape(dims, /*allow_empty=*/true);
  if (is_empty(desc)) throw Unsupported("oneDNN has no tag for this blocked layout");
  return desc;
}

std::optional<Layout> layout_of(const Desc& desc) {
  if (desc.get_format_kind() != dnnl::memory::format_kind::blocked) return std::nullopt;
  Layout layout{desc.get_strides(), {}};
  for (int i = 0; i < desc.get_inner_nblks(); ++i)
    layout.blocks.push_back({desc.get_inner_idxs()[i], desc.get_inner_blks()[i]});
  return layout;
}

Desc open_blocked_desc(const Tensor& tensor, const Dims& dims, dnnl::memory::data_type type) {
  const auto tag = named_tag(tensor.dims, type, tensor.layout);
  if (!tag) throw Unsupported("oneDNN has no tag for this blocked layout");
  return {dims, type, *tag};
}

std::map<std::string, dnnl::cpu_isa> newer_isas() {
  using enum dnnl::cpu_isa;
  return {{"avx2_vnni_2", avx2_vnni_2},
          {"avx512_core_fp16", avx512_core_fp16},
          {"avx512_core_amx_fp16", avx512_core_amx_fp16}};
}

}  // namespace ulpgate::onednn

#endif
