#pragma once

#include "backends/common/threads.hpp"

namespace ulpgate::onednn {

// A matmul through the BLAS-like calls: dnnl_sgemm, dnnl_gemm_u8s8s32 or dnnl_gemm_s8s8s32.
// Throws Unsupported.
backend::NamedKernel prepare_gemm(const Graph& graph);

}  // namespace ulpgate::onednn
