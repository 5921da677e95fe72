#include "backends/cublas/problem.hpp"

namespace ulpgate::cublas {
namespace {

cublasComputeType_t compute_type_of(const Node& node, DType operands) {
  const std::string& fpmath = node.attrs.text("fpmath");
  if (node.attrs.text("acc_mode") == "f16") return CUBLAS_COMPUTE_16F;
  if (operands != DType::f32 || fpmath == "strict") return CUBLAS_COMPUTE_32F;
  if (fpmath == "tf32") return CUBLAS_COMPUTE_32F_FAST_TF32;
  return fpmath == "f16" ? CUBLAS_COMPUTE_32F_FAST_16F : CUBLAS_COMPUTE_32F_FAST_16BF;
}

// cuBLASLt adds beta * c and the bias, and then applies the activation.
void take_post_ops(const Graph& graph, Problem& problem) {
  std::span<const Node> rest = std::span(graph.nodes).subspan(1);
  if (!rest.empty() && backend::is_beta(graph, rest.front(), problem.gemm.c.tensor)) {
    problem.gemm.beta = static_cast<float>(rest.front().attrs.real("scale"));
    rest = rest.subspan(1);
  }
  const bool has_bias = problem.bias.has_value();
  const std::string alg =
      rest.size() == 1 && rest.front().op == "eltwise" ? rest.front().attrs.text("alg") : "";
  if (rest.empty()) {
    problem.epilogue = has_bias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT;
  } else if (alg == "relu" && rest.front().attrs.real("alpha") == 0) {
    problem.epilogue = has_bias ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_RELU;
  } else if (alg == "gelu_tanh") {
    problem.epilogue = has_bias ? CUBLASLT_EPILOGUE_GELU_BIAS : CUBLASLT_EPILOGUE_GELU;
  } else {
    throw Unsupported("cuBLASLt's post-ops are a sum, then relu or gelu_tanh");
  }
}

// The bias is one dense value per row of the column-major result.
void check_bias(const Tensor& bias, const Tensor& dst, bool is_transposed) {
  const View stretched = backend::view_of(bias).broadcast(dst.dims);
  const size_t axis = dst.dims.size() - (is_transposed ? 1 : 2);
  if (bias.dtype != dst.dtype || bias.count() != dst.dims[axis] ||
      (bias.count() > 1 && stretched.strides[axis] != 1)) {
    throw Unsupported("cuBLASLt's bias is a vector of dst's type, along dst's contiguous axis");
  }
}

}  // namespace

cudaDataType_t type_of(DType dtype) {
  if (dtype == DType::f32) return CUDA_R_32F;
  if (dtype == DType::f16) return CUDA_R_16F;
  if (dtype == DType::bf16) return CUDA_R_16BF;
  throw Unsupported("the cublas backend has no {}", to_string(dtype));
}

Problem problem_of(const Graph& graph, std::optional<cublasComputeType_t> compute) {
  Problem problem{backend::gemm_of(graph)};
  const Node& node = graph.nodes.front();
  backend::Gemm& gemm = problem.gemm;
  if (!gemm.has_types(gemm.a.dtype, gemm.a.dtype) && !gemm.has_types(gemm.a.dtype, DType::f32)) {
    throw Unsupported("cuBLASLt takes operands of one type, and gives that type or f32");
  }
  const bool is_transposed = gemm.c.is_row_major();
  if (is_transposed) gemm = gemm.transposed();
  problem.bias = node.input("bias");
  if (problem.bias) {
    check_bias(graph.tensors[*problem.bias], graph.tensors[gemm.c.tensor], is_transposed);
  }
  take_post_ops(graph, problem);

  problem.compute = compute.value_or(compute_type_of(node, gemm.a.dtype));
  if (problem.compute == CUBLAS_COMPUTE_16F && !gemm.has_types(DType::f16, DType::f16)) {
    throw Unsupported("cuBLASLt's f16 compute type needs f16 throughout");
  }
  // By default cuBLASLt may keep the partial sums of a split K in dst's type (cublasLt.h,
  // cublasLtReductionScheme_t), which only a relaxed accumulation mode allows.
  const std::string& mode = node.attrs.text("acc_mode");
  if (mode == "relaxed" || mode == "any" || gemm.c.dtype == DType::f32) {
    problem.reduction_schemes = CUBLASLT_REDUCTION_SCHEME_MASK;
  }
  return problem;
}

}  // namespace ulpgate::cublas
