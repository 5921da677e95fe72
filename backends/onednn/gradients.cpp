#include "backends/onednn/gradients.hpp"

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "backends/onednn/norms.hpp"
#include "backends/onednn/version_gradients.hpp"
#include "core/error.hpp"

namespace ulpgate::onednn {
namespace {

using Flags = dnnl::normalization_flags;

void require_alone(const Call& call) {
  const auto is_stored = [&](const Port& port) {
    return call.input(port.role).tensor == port.tensor;
  };
  if (call.dst.tensor != call.node.dst() || !std::ranges::all_of(call.node.inputs, is_stored)) {
    throw Unsupported("oneDNN fuses nothing into a gradient");
  }
}

// Binds the three tensors of the full size, each as `seen` shows it.
template <class Seen>
GradientDescs bind_data(Call& call, const Seen& seen) {
  require_alone(call);
  const bool has_src = call.node.input("src").has_value();
  const auto bind = [&](int argument, const Operand& operand) {
    return (call.arguments[argument] = seen(operand)).desc;
  };
  return {bind(DNNL_ARG_DIFF_SRC, call.dst), bind(DNNL_ARG_DIFF_DST, call.input("diff_dst")),
          bind(has_src ? DNNL_ARG_SRC : DNNL_ARG_DST, call.input(has_src ? "src" : "fwd_dst"))};
}

Operand constants(const Dims& dims, float value) {
  Operand operand = temporary(dims, DType::f32, row_major(dims));
  std::fill_n(static_cast<float*>(operand.temporary.get_data_handle()), element_count(dims), value);
  return operand;
}

// A norm's two passes, which have the same flags.
struct Passes {
  Normalization forward;
  Normalization backward;

  Passes(const Node& node, Flags more) {
    Flags flags = more;
    if (node.attrs.flag("global_stats")) flags |= Flags::use_global_stats;
    if (node.input("scale")) flags |= Flags::use_scale;
    if (node.output("diff_shift")) flags |= Flags::use_shift;
    const auto eps = static_cast<float>(node.attrs.real("eps"));
    const bool has_parameters = node.input("scale") || node.output("diff_shift");
    forward = {dnnl::prop_kind::forward_training, eps, flags};
    backward = {has_parameters ? dnnl::prop_kind::backward : dnnl::prop_kind::backward_data, eps,
                flags};
  }
};

// oneDNN takes a scale only if it also gives its gradient, which is dense and has its type.
void add_norm_gradient(Call& call, const KernelDesc& kernel, DType dtype, int64_t count) {
  const Node& node = call.node;
  if (node.output("diff_scale") && !node.input("scale")) {
    throw Unsupported("oneDNN has no diff_scale without a scale");
  }
  bind_scale_and_shift(call, dtype);
  // 2.6 asks for the shift as well, though no gradient depends on it.
  if (!is_version_3 && node.output("diff_shift"))
    call.arguments[DNNL_ARG_SHIFT] = constants({count}, 0);
  std::vector<std::pair<Operand, Operand>> conversions;
  for (const auto& [role, argument] : {std::pair{"diff_scale", DNNL_ARG_DIFF_SCALE},
                                       std::pair{"diff_shift", DNNL_ARG_DIFF_SHIFT}}) {
    if (!node.output(role) && !(argument == DNNL_ARG_DIFF_SCALE && node.input("scale"))) continue;
    Operand& bound = call.arguments[argument] = temporary({count}, dtype, row_major({count}));
    if (!node.output(role)) continue;
    const Operand wanted = reshaped(operand_of(call.graph, *node.output(role)), {count});
    if (wanted.desc == bound.desc) {
      bound = wanted;
    } else if (dtype == DType::f32) {
      conversions.emplace_back(bound, wanted);
    } else {
      throw Unsupported("oneDNN's {} has the type of scale", role);
    }
  }
  call.add(kernel, {});
  for (const auto& [from, to] : conversions) call.program.add_reorder(from, to);
}

// The mask lies in a workspace that only a forward pass can write. That pass gets the mask's own
// zeros and ones as src, with a mean of 0, so its relu lets just the ones through.
KernelDesc add_mask_pass(Call& call, const Dims& order, const Desc& data, Flags relu) {
  const Tensor& src = call.graph.input(call.node, "src");
  const Dims channels{src.dims[order[1]]};
  const Operand mask =
      call.program.converted(call.input("mask"), src.dtype, src.layout).permuted(order);
  const Normalization norm{dnnl::prop_kind::forward_training, 0, Flags::use_global_stats | relu};
  KernelDesc kernel = describe_bnorm({}, norm, data);
  Arguments arguments{{DNNL_ARG_SRC, mask},
                      {DNNL_ARG_DST, temporary(src.dims, src.dtype, src.layout).permuted(order)},
                      {DNNL_ARG_MEAN, constants(channels, 0)},
                      {DNNL_ARG_VARIANCE, constants(channels, 1)}};
  if (relu != Flags::fuse_norm_relu) arguments[DNNL_ARG_SRC_1] = mask;
  call.program.add(kernel, std::move(arguments), "mask:");
  call.arguments[DNNL_ARG_WORKSPACE] = call.program.workspace();
  return kernel;
}

}  // namespace

void add_lnorm_bwd(Call& call) {
  const Dims dims = lnorm_dims(call);
  const GradientDescs descs =
      bind_data(call, [&](const Operand& operand) { return reshaped(operand, dims); });
  const bool is_rms = call.node.attrs.flag("rms");
  const Passes passes(call.node, is_rms ? rms_flag() : Flags::none);
  const Desc statistics = bind_statistics(call, {dims.begin(), dims.end() - 1}, !is_rms);
  const DType dtype = lnorm_scale_type(call);
  const KernelDesc hint =
      describe_lnorm({}, passes.forward, descs.data, descs.diff_dst, statistics, type_of(dtype));
  add_norm_gradient(
      call, describe_lnorm_gradient(hint, passes.backward, descs, statistics, type_of(dtype)),
      dtype, dims.back());
}

void add_bnorm_bwd(Call& call) {
  const Dims order = channels_second(call);
  const GradientDescs descs =
      bind_data(call, [&](const Operand& operand) { return operand.permuted(order); });
  Flags relu = call.node.input("mask") ? Flags::fuse_norm_relu : Flags::none;
  if (const auto diff_src1 = call.node.output("diff_src1")) {
    const Operand operand = operand_of(call.graph, *diff_src1).permuted(order);
    if (relu == Flags::none || operand.desc != descs.diff_src) {
      throw Unsupported("oneDNN's diff_src1 needs a mask, and the type and layout of diff_src");
    }
    relu = add_relu_flag();
    call.arguments[DNNL_ARG_DIFF_SRC_1] = operand;
  }
  const Passes passes(call.node, relu);
  const int64_t channels = call.dst.dims[order[1]];
  bind_dense_statistics(call, {channels});
  const KernelDesc hint = relu == Flags::none ? describe_bnorm({}, passes.forward, descs.data)
                                              : add_mask_pass(call, order, descs.data, relu);
  const Normalization& norm = passes.backward;
  add_norm_gradient(
      call,
      describe_gradient<dnnl::batch_normalization_backward, dnnl::batch_normalization_forward>(
          hint, norm.kind, descs, norm.epsilon, norm.flags),
      DType::f32, channels);
}

void add_softmax_bwd(Call& call) {
  const GradientDescs descs = bind_data(call, std::identity());
  const dnnl::algorithm algorithm = softmax_algorithm(call.node);
  const auto axis = static_cast<int>(call.node.attrs.integer("axis"));
  const KernelDesc hint = describe<Softmax>({}, dnnl::prop_kind::forward_training, algorithm,
                                            descs.diff_src, descs.data, axis);
  call.add(describe_backward<SoftmaxBackward, Softmax>(hint, algorithm, descs.diff_src,
                                                       descs.diff_dst, descs.data, axis),
           {});
}

void add_eltwise_bwd(Call& call) {
  const GradientDescs descs = bind_data(call, std::identity());
  const Function function = function_of(call.node);
  call.add(describe_gradient<dnnl::eltwise_backward, dnnl::eltwise_forward>(
               describe_eltwise({}, function, descs.data), function.algorithm, descs,
               function.alpha, function.beta),
           {});
}

}  // namespace ulpgate::onednn
