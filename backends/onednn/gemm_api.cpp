#include "backends/onednn/gemm_api.hpp"

#include <oneapi/dnnl/dnnl.hpp>

#include "backends/common/gemm.hpp"

namespace ulpgate::onednn {
namespace {

using backend::Gemm;
using Multiply = std::function<dnnl_status_t(void* a, void* b, void* c)>;

char order_of(const backend::Matrix& matrix) { return matrix.is_row_major() ? 'N' : 'T'; }

Multiply float_gemm(const Gemm& gemm) {
  return [gemm, lda = gemm.a.leading_dimension(), ldb = gemm.b.leading_dimension(),
          ldc = gemm.c.leading_dimension()](void* a, void* b, void* c) {
    return dnnl_sgemm(order_of(gemm.a), order_of(gemm.b), gemm.m(), gemm.n(), gemm.k(), 1,
                      static_cast<float*>(a), lda, static_cast<float*>(b), ldb, gemm.beta,
                      static_cast<float*>(c), ldc);
  };
}

template <class A, auto function>
Multiply integer_gemm(const Gemm& gemm) {
  return [gemm, lda = gemm.a.leading_dimension(), ldb = gemm.b.leading_dimension(),
          ldc = gemm.c.leading_dimension()](void* a, void* b, void* c) {
    const int32_t no_offset = 0;
    return function(order_of(gemm.a), order_of(gemm.b), 'F', gemm.m(), gemm.n(), gemm.k(), 1,
                    static_cast<A*>(a), lda, 0, static_cast<int8_t*>(b), ldb, 0, gemm.beta,
                    static_cast<int32_t*>(c), ldc, &no_offset);
  };
}

std::pair<const char*, Multiply> choose_call(const Gemm& gemm) {
  if (gemm.has_types(DType::f32, DType::f32)) return {"dnnl_sgemm", float_gemm(gemm)};
  if (gemm.has_types(DType::s8, DType::s32)) {
    return {"dnnl_gemm_s8s8s32", integer_gemm<int8_t, dnnl_gemm_s8s8s32>(gemm)};
  }
  if (gemm.a.dtype == DType::u8 && gemm.b.dtype == DType::s8 && gemm.c.dtype == DType::s32) {
    return {"dnnl_gemm_u8s8s32", integer_gemm<uint8_t, dnnl_gemm_u8s8s32>(gemm)};
  }
  throw Unsupported("oneDNN's gemm takes f32, s8:s8:s32, or u8:s8:s32 with a row-major dst");
}

}  // namespace

backend::NamedKernel prepare_gemm(const Graph& graph) {
  if (graph.nodes.front().op != "matmul") throw Unsupported("oneDNN's gemm runs only matmul");
  Gemm gemm = backend::gemm_with_beta(graph);
  if (!gemm.c.is_row_major()) gemm = gemm.transposed();
  const auto call = choose_call(gemm);
  return {call.first, [=, &graph](std::span<const backend::Memory> memory) {
            backend::load_bias(graph, memory);
            gemm.for_each_batch(memory, [&](void* a, void* b, void* c) {
              dnnl::error::wrap_c_api(call.second(a, b, c), "oneDNN's gemm failed");
            });
          }};
}

}  // namespace ulpgate::onednn
