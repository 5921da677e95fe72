#include <algorithm>
#include <map>

#include "backends/eigen/kernels.hpp"

namespace ulpgate::eigen {
namespace {

enum class Method : uint8_t { sum, mean, prod, max, min, l1_norm, norm, squared_norm };

// The name is that of Eigen's member function.
std::pair<Method, std::string> method_of(const Node& node) {
  static const std::map<std::string, std::pair<Method, std::string>> methods{
      {"sum", {Method::sum, "sum"}},
      {"mean", {Method::mean, "mean"}},
      {"mul", {Method::prod, "prod"}},
      {"max", {Method::max, "maxCoeff"}},
      {"min", {Method::min, "minCoeff"}}};
  const std::string& alg = node.attrs.text("alg");
  if (methods.contains(alg)) return methods.at(alg);
  const double p = node.attrs.real("p");
  if (node.attrs.real("eps") != 0 || (p != 1 && p != 2)) {
    throw Unsupported("the eigen backend has norms for p of 1 or 2, without eps");
  }
  if (p == 1) return {Method::l1_norm, "lpNorm<1>"};
  if (alg.starts_with("norm_lp_power_p")) return {Method::squared_norm, "squaredNorm"};
  return {Method::norm, "norm"};
}

template <class Terms>
typename Terms::Scalar apply(Method method, const Terms& terms) {
  if (method == Method::sum) return terms.sum();
  if (method == Method::mean) return terms.mean();
  if (method == Method::prod) return terms.prod();
  // By default Eigen leaves the result open where there is a NaN.
  if (method == Method::max) return terms.template maxCoeff<Eigen::PropagateNaN>();
  if (method == Method::min) return terms.template minCoeff<Eigen::PropagateNaN>();
  if (method == Method::l1_norm) return terms.template lpNorm<1>();
  return method == Method::norm ? terms.norm() : terms.squaredNorm();
}

// `terms` has one or two axes. Only a contiguous vector gets Eigen's SIMD loop.
template <class Scalar>
void reduce_one(Method method, const View& terms, void* first, void* result) {
  const bool is_flat = terms.dims.size() == 1;
  *static_cast<Scalar*>(result) =
      is_flat && terms.strides.back() == 1
          ? apply(method, Vector<Scalar>(static_cast<Scalar*>(first), terms.count()))
          : apply(method, strided<Scalar>(first, terms.dims.back(), is_flat ? 1 : terms.dims[0],
                                          terms.strides.back(), terms.strides[0]));
}

}  // namespace

backend::NamedKernel prepare_reduce(const Graph& graph) {
  const Node& node = graph.nodes.front();
  const View src = backend::view_of(graph.input(node, "src"));
  const View dst = backend::view_of(graph.dst(node));
  if (src.dtype != dst.dtype) throw Unsupported("Eigen's reductions keep their type");

  View terms = src;
  for (size_t axis = 0; axis < src.dims.size(); ++axis) {
    if (dst.dims[axis] > 1) terms.dims[axis] = 1;
  }
  terms = terms.in_memory_order();
  if (terms.dims.size() > 2) throw Unsupported("Eigen reduces at most two strided axes at once");

  const auto [method, name] = method_of(node);
  if (src.count() == 0 &&
      (method == Method::mean || method == Method::max || method == Method::min))
    throw Unsupported("Eigen's mean, max and min need an element");
  const auto reduce =
      with_scalar(src.dtype, [](auto scalar) { return &reduce_one<decltype(scalar)>; });
  return {name, [=, method = method, &node](std::span<const backend::Memory> memory) {
            const View firsts{src.dtype, dst.dims, src.strides, memory[*node.input("src")].data};
            const View results{dst.dtype, dst.dims, dst.strides, memory[node.dst()].data};
            for (int64_t index = 0; index < results.count(); ++index) {
              reduce(method, terms, firsts.address(index), results.address(index));
            }
          }};
}

}  // namespace ulpgate::eigen
