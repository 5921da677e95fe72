#pragma once

#include <map>
#include <oneapi/dnnl/dnnl.hpp>
#include <optional>
#include <string>
#include <vector>

#include "core/graph.hpp"

// All that differs between oneDNN 2.6 and 3.x. What a version lacks throws Unsupported.
namespace ulpgate::onednn {

constexpr bool is_version_3 = DNNL_VERSION_MAJOR >= 3;

using Desc = dnnl::memory::desc;
using KernelDesc = dnnl::primitive_desc_base;
using Attributes = dnnl::primitive_attr;

const dnnl::engine& cpu_engine();

// In 3.x a call that fails under `allow_empty` gives a null handle, on which is_zero() throws.
inline bool is_empty(const Desc& desc) { return !desc || desc.is_zero(); }

struct Function {
  dnnl::algorithm algorithm;
  float alpha = 0;
  float beta = 0;
};

struct Normalization {
  dnnl::prop_kind kind;
  float epsilon;
  dnnl::normalization_flags flags = dnnl::normalization_flags::none;
};

// The scales or the zero points of one argument.
struct QuantAttribute {
  Dims dims;  // With the rank of dst
  int mask = 0;
  Dims groups;
  int argument = 0;
  dnnl::memory::data_type type{};
  bool is_on_host = false;

  Desc flat() const { return {{element_count(dims)}, type, Dims{1}}; }
};

// How a primitive takes their values when it runs.
struct Binding {
  int argument;
  Desc desc;
};

#if DNNL_VERSION_MAJOR >= 3
using Softmax = dnnl::softmax_forward;

template <class Primitive, class... Args>
KernelDesc describe(const Attributes& attributes, const Args&... args) {
  return typename Primitive::primitive_desc(cpu_engine(), args..., attributes);
}

template <class Primitive, class... Args>
KernelDesc describe_join(const Args&... args) {
  return typename Primitive::primitive_desc(cpu_engine(), args...);
}
#else
using Softmax = dnnl::softmax_v2_forward;

template <class Primitive, class... Args>
KernelDesc describe(const Attributes& attributes, const Args&... args) {
  return typename Primitive::primitive_desc(typename Primitive::desc(args...), attributes,
                                            cpu_engine());
}

// For sum and concat, which take a list of sources and no attributes.
template <class Primitive, class... Args>
KernelDesc describe_join(const Args&... args) {
  return typename Primitive::primitive_desc(args..., cpu_engine());
}
#endif

// These four have one descriptor for src and dst in 2.6, and 3.x has few kernels where they differ.
KernelDesc describe_eltwise(const Attributes& attributes, const Function& function,
                            const Desc& data);
KernelDesc describe_prelu(const Attributes& attributes, const Desc& data, const Desc& slope);
KernelDesc describe_bnorm(const Attributes& attributes, const Normalization& norm,
                          const Desc& data);
KernelDesc describe_lnorm(const Attributes& attributes, const Normalization& norm, const Desc& src,
                          const Desc& dst, const Desc& statistics,
                          dnnl::memory::data_type scale_type);

KernelDesc describe_gnorm(const Attributes& attributes, const Normalization& norm, const Desc& src,
                          const Desc& dst, int64_t groups);
KernelDesc describe_select(const Attributes& attributes, const Desc& src, const Desc& src1,
                           const Desc& cond, const Desc& dst);
void append_select(dnnl::post_ops& post_ops, const Desc& src1, const Desc& cond);
void append_prelu(dnnl::post_ops& post_ops, int mask);
void append_eltwise(dnnl::post_ops& post_ops, const Function& function);

// 2.6 has one scale for a primitive, `op`, so further ones become post-ops. Call this for the
// inputs before the graph's own post-ops are appended, and for dst after.
Binding set_scales(Attributes& attributes, dnnl::post_ops& post_ops, const Node& op,
                   const QuantAttribute& scales);
Binding set_zero_points(Attributes& attributes, const QuantAttribute& zero_points);
dnnl::memory memory_at(const Desc& desc, void* data);

// For soft_relu, hardswish and hardsigmoid, whose parameters came with 3.0.
Function parametric_function(const std::string& alg, float alpha, float beta);
// For the 4-bit integers, and the floats of 8 bits and fewer.
dnnl::memory::data_type narrow_type(DType dtype);
dnnl::normalization_flags rms_flag();
dnnl::normalization_flags add_relu_flag();
dnnl::fpmath_mode tf32_mode();
void set_fpmath_mode(Attributes& attributes, dnnl::fpmath_mode mode, bool applies_to_integers);
void set_accumulation_mode(Attributes& attributes, const std::string& mode);

Desc blocked_desc(const Dims& dims, dnnl::memory::data_type type, const Layout& layout);
// Nothing for an opaque descriptor.
std::optional<Layout> layout_of(const Desc& desc);
// The same as blocked_desc for `tensor`, with `dims` of which some come only at run time.
Desc open_blocked_desc(const Tensor& tensor, const Dims& dims, dnnl::memory::data_type type);
// The instruction sets that this version adds to those that both have.
std::map<std::string, dnnl::cpu_isa> newer_isas();

}  // namespace ulpgate::onednn
