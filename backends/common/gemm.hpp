#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <span>

#include "backends/common/backend.hpp"
#include "backends/common/chain.hpp"
#include "core/error.hpp"
#include "core/view.hpp"

// A matmul node in the terms of BLAS: c = a * b + beta * c, once per batch index.
namespace ulpgate::backend {

// The last two axes of a tensor.
struct Matrix {
  TensorId tensor;
  DType dtype;
  int64_t rows, columns;
  int64_t row_stride, column_stride;
  Dims batch_strides;  // 0 along an axis that broadcasts

  Matrix transposed() const {
    return {tensor, dtype, columns, rows, column_stride, row_stride, batch_strides};
  }
  bool is_row_major() const { return columns == 1 || column_stride == 1; }
  bool has_unit_stride() const { return is_row_major() || transposed().is_row_major(); }

  int64_t leading_dimension() const {
    if (!has_unit_stride()) throw Unsupported("gemm needs a stride of 1 along rows or columns");
    if (!is_row_major()) return transposed().leading_dimension();
    return std::max<int64_t>(rows == 1 ? columns : row_stride, 1);
  }
};

struct Gemm {
  Matrix a, b, c;
  Dims batch;
  float beta = 0;

  int64_t m() const { return c.rows; }
  int64_t n() const { return c.columns; }
  int64_t k() const { return a.columns; }
  bool has_types(DType operands, DType result) const {
    return a.dtype == operands && b.dtype == operands && c.dtype == result;
  }
  // The same product, for a library that wants c in the other order.
  Gemm transposed() const { return {b.transposed(), a.transposed(), c.transposed(), batch, beta}; }

  // Calls `multiply(a, b, c)` with the first element of each matrix.
  template <class Multiply>
  void for_each_batch(std::span<const Memory> memory, const Multiply& multiply) const {
    for (int64_t index = 0; index < element_count(batch); ++index) {
      const Dims at = coordinates_of(index, batch);
      const auto start = [&](const Matrix& matrix) -> void* {
        const int64_t offset = Layout{matrix.batch_strides, {}}.offset(at);
        return memory[matrix.tensor].data + offset * info(matrix.dtype).bytes;
      };
      multiply(start(a), start(b), start(c));
    }
  }
};

inline View view_of(const Tensor& tensor, std::byte* data = nullptr) {
  if (!tensor.layout.is_plain()) throw Unsupported("the library has no blocked layouts");
  if (is_packed(tensor.dtype)) throw Unsupported("the library has no {}", to_string(tensor.dtype));
  return {tensor.dtype, tensor.dims, tensor.layout.strides, data};
}

// The product of the graph's first node, stored in the dst of its last. The caller deals with a
// bias and with the post-ops.
inline Gemm gemm_of(const Graph& graph) {
  const Node& node = graph.nodes.front();
  if (node.op != "matmul") throw Unsupported("the library has no {}", node.op);
  if (!is_post_op_chain(graph)) throw Unsupported("the library runs no graphs");
  const Dims& dims = graph.dst(node).dims;
  const Dims batch(dims.begin(), dims.end() - 2);
  const auto matrix = [&](TensorId id) {
    const View own = view_of(graph.tensors[id]);
    Dims full = batch;
    full.insert(full.end(), own.dims.end() - 2, own.dims.end());
    Dims batch_strides = own.broadcast(full).strides;
    batch_strides.resize(batch.size());
    const size_t row = own.dims.size() - 2;
    return Matrix{id,
                  own.dtype,
                  own.dims[row],
                  own.dims[row + 1],
                  own.strides[row],
                  own.strides[row + 1],
                  batch_strides};
  };
  return {matrix(*node.input("src")), matrix(*node.input("wei")), matrix(graph.nodes.back().dst()),
          batch};
}

// For a library whose only addend is c: that is either the old dst of a sum post-op, or a copy of
// the bias, which `load_bias` makes.
inline Gemm gemm_with_beta(const Graph& graph) {
  Gemm gemm = gemm_of(graph);
  const Node& last = graph.nodes.back();
  const std::optional<TensorId> bias = graph.nodes.front().input("bias");
  if (graph.nodes.size() == 2 && !bias && is_beta(graph, last, gemm.c.tensor)) {
    gemm.beta = static_cast<float>(last.attrs.real("scale"));
  } else if (graph.nodes.size() > 1) {
    throw Unsupported("gemm has no post-op but one sum");
  } else if (bias) {
    if (view_of(graph.tensors[*bias]).dtype != gemm.c.dtype && gemm.c.dtype != DType::f32) {
      throw Unsupported("gemm needs a bias that dst's type holds exactly");
    }
    gemm.beta = 1;
  }
  return gemm;
}

inline void load_bias(const Graph& graph, std::span<const Memory> memory) {
  const Node& node = graph.nodes.front();
  if (const std::optional<TensorId> bias = node.input("bias")) {
    const View dst = view_of(graph.dst(node), memory[node.dst()].data);
    copy(view_of(graph.tensors[*bias], memory[*bias].data).broadcast(dst.dims), dst);
  }
}

}  // namespace ulpgate::backend
