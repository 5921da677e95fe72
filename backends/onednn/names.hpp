#pragma once

#include <string>

#include "backends/onednn/version.hpp"

// oneDNN's words for ulpgate's. Each throws Unsupported where it has none.
namespace ulpgate::onednn {

dnnl::memory::data_type type_of(DType dtype);
Desc desc_of(const Dims& dims, DType dtype, const Layout& layout);

Function function_of(const Node& eltwise);
dnnl::algorithm softmax_algorithm(const Node& softmax);
dnnl::algorithm binary_algorithm(const Node& binary);
dnnl::algorithm reduction_algorithm(const Node& reduce);
dnnl::fpmath_mode fpmath_of(const Node& matmul);

// How many elements share one scale along an axis. Any number would do for an empty one.
inline int64_t group_along(int64_t elements, int64_t scales) {
  return elements == 0 ? 1 : elements / scales;
}

}  // namespace ulpgate::onednn
