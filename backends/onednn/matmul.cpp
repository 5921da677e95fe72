#include <optional>

#include "backends/onednn/primitive.hpp"

namespace ulpgate::onednn {
namespace {

struct RuntimeAxes {
  int64_t src, wei, dst, bias;
};

// dst has M from src, N from wei, and a batch axis from either.
RuntimeAxes runtime_axes(const Call& call) {
  const int64_t src = call.node.attrs.integer("runtime_src");
  const int64_t wei = call.node.attrs.integer("runtime_wei");
  const int64_t n = int64_t{1} << (call.dst.dims.size() - 1);
  RuntimeAxes axes{src, wei, (src & ~n) | (wei & ~(n / 2)), 0};
  if (!call.node.input("bias")) return axes;
  const Dims bias = call.aligned("bias").dims;
  for (size_t axis = 0; axis < bias.size(); ++axis) {
    const int64_t bit = int64_t{1} << axis;
    // Where N is 1, a bias still counts as a row, which is what the fast kernels take.
    if (bias[axis] != 1 || (bit == n && call.dst.dims.back() == 1)) axes.bias |= axes.dst & bit;
  }
  return axes;
}

}  // namespace

void add_matmul(Call& call) {
  const RuntimeAxes runtime = runtime_axes(call);
  const Operand src = call.aligned("src");
  Operand wei = call.aligned("wei");
  Desc bias;
  if (call.node.input("bias")) {
    bias = call.planned(call.arguments[DNNL_ARG_BIAS] = call.aligned("bias"), runtime.bias);
  }
  Attributes attributes = call.attributes();
  set_fpmath_mode(attributes, fpmath_of(call.node), call.node.attrs.flag("fpmath_ints"));
  set_accumulation_mode(attributes, call.node.attrs.text("acc_mode"));
  const auto describe_for = [&](const Desc& weights) {
    return describe<dnnl::matmul>(attributes, call.planned(src, runtime.src), weights, bias,
                                  call.planned(call.dst, runtime.dst));
  };

  std::optional<KernelDesc> kernel;
  if (call.node.attrs.flag("pack_wei") && runtime.src == 0 && runtime.wei == 0) {
    kernel = describe_for({wei.dims, type_of(wei.dtype), dnnl::memory::format_tag::any});
    if (const std::optional<Operand> packed = call.packed(wei, kernel->weights_desc(0))) {
      wei = *packed;
    } else {
      kernel.reset();
    }
  }
  call.add(kernel ? *kernel : describe_for(call.planned(wei, runtime.wei)),
           {{DNNL_ARG_SRC, src}, {DNNL_ARG_WEIGHTS, wei}, {DNNL_ARG_DST, call.dst}});
}

}  // namespace ulpgate::onednn
