#include "backends/cublas/matmul.hpp"

#include <cuda_runtime_api.h>

#include <array>
#include <numeric>
#include <vector>

#include "backends/cublas/problem.hpp"

namespace ulpgate::cublas {
namespace {

using backend::Matrix;
using backend::Memory;

constexpr uint64_t workspace_bytes = 32 << 20;
constexpr int64_t allocation_alignment = 256;

template <class Handle>
using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

Owned<void*> allocate(size_t bytes) {
  void* data = nullptr;
  check(cudaMalloc(&data, bytes), "cudaMalloc");
  return {data, cudaFree};
}

bool is_column_major(const Matrix& matrix) { return matrix.transposed().is_row_major(); }

// A row-major matrix is described as its column-major transpose.
Owned<cublasLtMatrixLayout_t> layout_of(const Matrix& matrix) {
  const Matrix stored = is_column_major(matrix) ? matrix : matrix.transposed();
  cublasLtMatrixLayout_t layout = nullptr;
  check(cublasLtMatrixLayoutCreate(&layout, type_of(stored.dtype), stored.rows, stored.columns,
                                   stored.transposed().leading_dimension()),
        "cublasLtMatrixLayoutCreate");
  return {layout, cublasLtMatrixLayoutDestroy};
}

// What the first element of every matrix in the batch is aligned to.
uint32_t alignment_of(const Matrix& matrix) {
  int64_t bytes = allocation_alignment;
  for (const int64_t stride : matrix.batch_strides) {
    bytes = std::gcd(bytes, stride * info(matrix.dtype).bytes);
  }
  return static_cast<uint32_t>(bytes);
}

class MatmulPlan : public backend::Plan {
 public:
  MatmulPlan(cublasLtHandle_t handle, const Graph& graph, const Problem& problem)
      : handle_(handle),
        graph_(graph),
        gemm_(problem.gemm),
        computes_in_f16_(problem.compute == CUBLAS_COMPUTE_16F),
        a_(layout_of(gemm_.a)),
        b_(layout_of(gemm_.b)),
        c_(layout_of(gemm_.c)),
        workspace_(allocate(workspace_bytes)) {
    for (const Tensor& tensor : graph.tensors) {
      const bool has_own_memory = tensor.kind != TensorKind::inner && !tensor.stored_in;
      buffers_.push_back(has_own_memory ? allocate(tensor.bytes()) : nullptr);
      device_.push_back({static_cast<std::byte*>(buffers_.back().get())});
    }
    describe_operation(problem);
    choose_algorithm(problem);
  }

  std::string implementation() const override {
    int32_t id = 0;
    size_t written = 0;
    check(cublasLtMatmulAlgoConfigGetAttribute(&algorithm_, CUBLASLT_ALGO_CONFIG_ID, &id, sizeof id,
                                               &written),
          "cublasLtMatmulAlgoConfigGetAttribute");
    return fmt::format("cublasLtMatmul:algo{}", id);
  }

  void run(std::span<const Memory> host) override {
    // dst goes over too: a sum post-op reads it, and its gaps must come back as they were.
    for (TensorId id = 0; id < device_.size(); ++id) {
      if (buffers_[id]) transfer(id, host, device_);
    }
    // alpha and beta have the scale type.
    const DType scale_type = computes_in_f16_ ? DType::f16 : DType::f32;
    alignas(float) std::array<std::byte, sizeof(float)> alpha{};
    alignas(float) std::array<std::byte, sizeof(float)> beta{};
    store_element(scale_type, alpha.data(), 1);
    store_element(scale_type, beta.data(), gemm_.beta);
    gemm_.for_each_batch(device_, [&](void* a, void* b, void* c) {
      check(cublasLtMatmul(handle_, operation_.get(), alpha.data(), a, a_.get(), b, b_.get(),
                           beta.data(), c, c_.get(), c, c_.get(), &algorithm_, workspace_.get(),
                           workspace_bytes, /*stream=*/nullptr),
            "cublasLtMatmul");
    });
    transfer(gemm_.c.tensor, device_, host);
  }

 private:
  void transfer(TensorId id, std::span<const Memory> from, std::span<const Memory> to) const {
    check(cudaMemcpy(to[id].data, from[id].data, graph_.tensors[id].bytes(), cudaMemcpyDefault),
          "cudaMemcpy");
  }

  void describe_operation(const Problem& problem) {
    cublasLtMatmulDesc_t operation = nullptr;
    check(cublasLtMatmulDescCreate(&operation, problem.compute,
                                   computes_in_f16_ ? CUDA_R_16F : CUDA_R_32F),
          "cublasLtMatmulDescCreate");
    operation_ = {operation, cublasLtMatmulDescDestroy};
    const auto set = [&](cublasLtMatmulDescAttributes_t attribute, auto value) {
      check(cublasLtMatmulDescSetAttribute(operation, attribute, static_cast<const void*>(&value),
                                           sizeof value),
            "cublasLtMatmulDescSetAttribute");
    };
    set(CUBLASLT_MATMUL_DESC_TRANSA, is_column_major(gemm_.a) ? CUBLAS_OP_N : CUBLAS_OP_T);
    set(CUBLASLT_MATMUL_DESC_TRANSB, is_column_major(gemm_.b) ? CUBLAS_OP_N : CUBLAS_OP_T);
    set(CUBLASLT_MATMUL_DESC_EPILOGUE, problem.epilogue);
    if (problem.bias) set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, device_[*problem.bias].data);
  }

  void choose_algorithm(const Problem& problem) {
    cublasLtMatmulPreference_t preference = nullptr;
    check(cublasLtMatmulPreferenceCreate(&preference), "cublasLtMatmulPreferenceCreate");
    const Owned<cublasLtMatmulPreference_t> owner(preference, cublasLtMatmulPreferenceDestroy);
    const auto set = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
      check(cublasLtMatmulPreferenceSetAttribute(preference, attribute, &value, sizeof value),
            "cublasLtMatmulPreferenceSetAttribute");
    };
    set(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, workspace_bytes);
    set(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, problem.reduction_schemes);
    set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignment_of(gemm_.a));
    set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignment_of(gemm_.b));
    set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, alignment_of(gemm_.c));
    set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignment_of(gemm_.c));

    cublasLtMatmulHeuristicResult_t best{};
    int found = 0;
    const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
        handle_, operation_.get(), a_.get(), b_.get(), c_.get(), c_.get(), preference,
        /*requestedAlgoCount=*/1, &best, &found);
    if (status != CUBLAS_STATUS_NOT_SUPPORTED) check(status, "cublasLtMatmulAlgoGetHeuristic");
    if (found == 0 || best.state != CUBLAS_STATUS_SUCCESS)
      throw Unsupported("cuBLASLt has no algorithm for this matmul");
    algorithm_ = best.algo;
  }

  cublasLtHandle_t handle_;
  const Graph& graph_;
  backend::Gemm gemm_;
  bool computes_in_f16_;
  Owned<cublasLtMatrixLayout_t> a_, b_, c_;
  Owned<void*> workspace_;
  std::vector<Owned<void*>> buffers_;
  std::vector<Memory> device_;
  Owned<cublasLtMatmulDesc_t> operation_;
  cublasLtMatmulAlgo_t algorithm_{};
};

}  // namespace

std::unique_ptr<backend::Plan> prepare_matmul(cublasLtHandle_t handle, const Graph& graph,
                                              std::optional<cublasComputeType_t> compute) {
  return std::make_unique<MatmulPlan>(handle, graph, problem_of(graph, compute));
}

}  // namespace ulpgate::cublas
