#pragma once

#include "backends/onednn/version.hpp"
#include "core/error.hpp"

// How oneDNN 2.6 and 3.x describe a backward primitive. Each takes the forward one as a hint.
namespace ulpgate::onednn {

struct GradientDescs {
  Desc diff_src;
  Desc diff_dst;
  Desc data;  // What the forward pass kept: its src or its dst
};

#if DNNL_VERSION_MAJOR >= 3
using SoftmaxBackward = dnnl::softmax_backward;

template <class Backward, class Forward, class... Args>
KernelDesc describe_backward(const KernelDesc& hint, const Args&... args) {
  return typename Backward::primitive_desc(cpu_engine(), args...,
                                           typename Forward::primitive_desc(hint.get()));
}

template <class Backward, class Forward, class Kind, class... Args>
KernelDesc describe_gradient(const KernelDesc& hint, Kind kind, const GradientDescs& descs,
                             const Args&... args) {
  return describe_backward<Backward, Forward>(hint, kind, descs.diff_src, descs.diff_dst,
                                              descs.data, args...);
}

inline KernelDesc describe_lnorm_gradient(const KernelDesc& hint, const Normalization& norm,
                                          const GradientDescs& descs, const Desc& statistics,
                                          dnnl::memory::data_type scale_type) {
  return describe_gradient<dnnl::layer_normalization_backward, dnnl::layer_normalization_forward>(
      hint, norm.kind, descs, statistics, scale_type, scale_type, norm.epsilon, norm.flags);
}
#else
using SoftmaxBackward = dnnl::softmax_v2_backward;

template <class Backward, class Forward, class... Args>
KernelDesc describe_backward(const KernelDesc& hint, const Args&... args) {
  return typename Backward::primitive_desc(typename Backward::desc(args...), cpu_engine(),
                                           typename Forward::primitive_desc(hint.get()));
}

template <class Backward, class Forward, class Kind, class... Args>
KernelDesc describe_gradient(const KernelDesc& hint, Kind kind, const GradientDescs& descs,
                             const Args&... args) {
  if (descs.diff_src != descs.diff_dst) {
    throw Unsupported("oneDNN 2 needs one type and layout for diff_src and diff_dst");
  }
  return describe_backward<Backward, Forward>(hint, kind, descs.diff_dst, descs.data, args...);
}

inline KernelDesc describe_lnorm_gradient(const KernelDesc& hint, const Normalization& norm,
                                          const GradientDescs& descs, const Desc& statistics,
                                          dnnl::memory::data_type /*scale_type*/) {
  return describe_gradient<dnnl::layer_normalization_backward, dnnl::layer_normalization_forward>(
      hint, norm.kind, descs, statistics, norm.epsilon, norm.flags);
}
#endif

}  // namespace ulpgate::onednn
