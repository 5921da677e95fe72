#include "backends/common/backend.hpp"

#include <climits>

#include "backends/blas/library.hpp"
#include "backends/common/gemm.hpp"
#include "backends/common/settings.hpp"

namespace ulpgate::blas {
namespace {

using backend::Gemm;
using backend::Matrix;
using Multiply = std::function<void(void* a, void* b, void* c)>;

// CBLAS fixes these values and signatures, so no vendor's header is needed.
enum Order : int { row_major_order = 101, column_major_order = 102 };
enum Transpose : int { as_stored = 111, transposed = 112 };
using GemmFunction = void(Order, Transpose, Transpose, int m, int n, int k, float alpha,
                          const void* a, int lda, const void* b, int ldb, float beta, void* c,
                          int ldc);
using GemvFunction = void(Order, Transpose, int m, int n, float alpha, const void* a, int lda,
                          const void* x, int incx, float beta, void* y, int incy);

// BLIS's own interface, in which a matrix has a stride along each axis.
using BlisGemmFunction = void(int op_a, int op_b, int64_t m, int64_t n, int64_t k,
                              const float* alpha, const void* a, int64_t a_row, int64_t a_column,
                              const void* b, int64_t b_row, int64_t b_column, const float* beta,
                              void* c, int64_t c_row, int64_t c_column);

int to_int(int64_t value) {
  if (value > INT_MAX) throw Unsupported("CBLAS takes extents and strides below 2^31");
  return static_cast<int>(value);
}

Order order_of(const Matrix& matrix) {
  return matrix.is_row_major() ? row_major_order : column_major_order;
}

Multiply call_gemm(GemmFunction* function, const Gemm& gemm) {
  const Order order = order_of(gemm.c);
  const Transpose op_a = order_of(gemm.a) == order ? as_stored : transposed;
  const Transpose op_b = order_of(gemm.b) == order ? as_stored : transposed;
  return [=, m = to_int(gemm.m()), n = to_int(gemm.n()), k = to_int(gemm.k()),
          lda = to_int(gemm.a.leading_dimension()), ldb = to_int(gemm.b.leading_dimension()),
          ldc = to_int(gemm.c.leading_dimension())](void* a, void* b, void* c) {
    function(order, op_a, op_b, m, n, k, 1, a, lda, b, ldb, gemm.beta, c, ldc);
  };
}

// b and c are columns.
Multiply call_gemv(GemvFunction* function, const Gemm& gemm) {
  const auto step = [](const Matrix& column) {
    return column.rows == 1 ? 1 : to_int(column.row_stride);
  };
  return [=, m = to_int(gemm.m()), k = to_int(gemm.k()), lda = to_int(gemm.a.leading_dimension()),
          incx = step(gemm.b), incy = step(gemm.c)](void* a, void* x, void* y) {
    function(order_of(gemm.a), as_stored, m, k, 1, a, lda, x, incx, gemm.beta, y, incy);
  };
}

Multiply call_blis_gemm(BlisGemmFunction* function, const Gemm& gemm) {
  const auto strides = [](const Matrix& matrix) {
    const int64_t leading = to_int(matrix.leading_dimension());
    return matrix.is_row_major() ? Dims{leading, 1} : Dims{1, leading};
  };
  return [=, at_a = strides(gemm.a), at_b = strides(gemm.b), at_c = strides(gemm.c)](
             void* a, void* b, void* c) {
    constexpr int no_transpose = 0;
    const float alpha = 1;
    function(no_transpose, no_transpose, gemm.m(), gemm.n(), gemm.k(), &alpha, a, at_a[0], at_a[1],
             b, at_b[0], at_b[1], &gemm.beta, c, at_c[0], at_c[1]);
  };
}

class Blas : public backend::Backend {
 public:
  explicit Blas(const backend::SettingsReader& settings)
      : api_(settings.choice("api", {"gemm", "gemv"})),
        library_(settings.text("lib"), settings.text("arch"), settings.threads()) {}

  Settings describe() const override {
    return {{"version", library_.version()},
            {"ops", "matmul, with a bias or a sum post-op"},
            {"types", bf16_gemm_name() == nullptr ? "f32" : "f32, bf16:bf16:f32"},
            {"settings", "lib=openblas|blis|mkl|PATH, threads=N, arch=haswell|..., api=gemm|gemv"}};
  }

  Settings contract() const override {
    return library_.is_known() ? backend::cpu_contract() : Settings();
  }

  std::unique_ptr<backend::Plan> prepare(const Graph& graph) override {
    Gemm gemm = backend::gemm_with_beta(graph);
    // A single row stays with gemm by default: libraries have edge kernels just for that.
    if (api_ == "gemv" && gemm.n() != 1) gemm = gemm.transposed();
    const Call call = choose_call(gemm);
    return backend::plan_on(library_.threads(),
                            {call.name, [=, &graph](std::span<const backend::Memory> memory) {
                               backend::load_bias(graph, memory);
                               gemm.for_each_batch(memory, call.multiply);
                             }});
  }

 private:
  struct Call {
    const char* name;
    Multiply multiply;
  };

  Call choose_call(const Gemm& gemm) const {
    const bool is_f32 = gemm.has_types(DType::f32, DType::f32);
    // With no terms, gemv returns at once and leaves dst as it was.
    if (api_ != "gemm" && is_f32 && gemm.n() == 1 && gemm.k() > 0) {
      return {"cblas_sgemv", call_gemv(library_.find<GemvFunction>("cblas_sgemv"), gemm)};
    }
    if (api_ == "gemv") throw Unsupported("gemv needs f32, M or N of 1, and K above 0");
    // BLIS's cblas_sgemm does not take a single row to the gemm kernels; its own call does.
    auto* const blis_gemm = library_.find<BlisGemmFunction>("bli_sgemm");
    if (api_.empty() && is_f32 && gemm.m() == 1 && blis_gemm != nullptr) {
      return {"bli_sgemm", call_blis_gemm(blis_gemm, gemm)};
    }
    const char* name = "cblas_sgemm";
    if (!is_f32) name = gemm.has_types(DType::bf16, DType::f32) ? bf16_gemm_name() : nullptr;
    if (name == nullptr) throw Unsupported("this BLAS has no gemm for these types");
    return {name, call_gemm(library_.find<GemmFunction>(name), gemm)};
  }

  // OpenBLAS's name, then MKL's. Both take bf16 operands and give f32.
  const char* bf16_gemm_name() const {
    for (const char* name : {"cblas_sbgemm", "cblas_gemm_bf16bf16f32"}) {
      if (library_.find<GemmFunction>(name) != nullptr) return name;
    }
    return nullptr;
  }

  std::string api_;
  Library library_;
};

}  // namespace
}  // namespace ulpgate::blas

namespace ulpgate::backend {

const char* const plugin_name = "blas";

std::unique_ptr<Backend> open_backend(const Settings& settings) {
  return std::make_unique<blas::Blas>(SettingsReader(settings, {"lib", "threads", "arch", "api"}));
}

}  // namespace ulpgate::backend
