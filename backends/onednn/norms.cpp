#include "backends/onednn/norms.hpp"

#include "core/error.hpp"

namespace ulpgate::onednn {
namespace {

using Flags = dnnl::normalization_flags;

// Turns the leading post-ops into the flag that --flags=R or --flags=A stands for.
Flags take_relu_flag(Call& call, const Dims& order) {
  const auto is_flag = [&](size_t index) {
    return index < call.post_ops.size() && call.post_ops[index].op == "eltwise" &&
           call.post_ops[index].attrs.flag("as_flag");
  };
  if (is_flag(0)) {
    call.post_ops = call.post_ops.subspan(1);
    return Flags::fuse_norm_relu;
  }
  if (!is_flag(1) || call.post_ops[0].op != "binary" ||
      call.post_ops[0].attrs.text("alg") != "add") {
    return Flags::none;
  }
  const Operand addend = call.input(call.post_ops[0], "src1");
  if (addend.desc != call.dst.desc) return Flags::none;
  call.arguments[DNNL_ARG_SRC_1] = addend.permuted(order);
  call.post_ops = call.post_ops.subspan(2);
  return add_relu_flag();
}

Normalization normalization_of(const Node& node, bool is_training) {
  // Only a training kernel hands out its statistics.
  Normalization norm{is_training || node.outputs.size() > 1 ? dnnl::prop_kind::forward_training
                                                            : dnnl::prop_kind::forward_inference,
                     static_cast<float>(node.attrs.real("eps"))};
  if (node.input("var")) norm.flags |= Flags::use_global_stats;
  if (node.input("scale")) norm.flags |= Flags::use_scale;
  if (node.input("shift")) norm.flags |= Flags::use_shift;
  return norm;
}

}  // namespace

Operand reshaped(const Operand& operand, const Dims& dims) {
  const std::optional<Operand> result = operand.reshaped(dims);
  if (!result) throw Unsupported("oneDNN's lnorm needs axes that merge in this layout");
  return *result;
}

void bind_scale_and_shift(Call& call, DType dtype) {
  for (const auto& [role, argument] :
       {std::pair{"scale", DNNL_ARG_SCALE}, std::pair{"shift", DNNL_ARG_SHIFT}}) {
    if (!call.node.input(role)) continue;
    const Operand given = call.input(role);
    call.arguments[argument] = reshaped(call.program.converted(given, dtype, row_major(given.dims)),
                                        {element_count(given.dims)});
  }
}

Desc bind_statistics(Call& call, const Dims& dims, bool has_mean) {
  const auto bind = [&](int argument, const char* role) -> const Operand& {
    Operand& operand = call.arguments[argument];
    if (const std::optional<TensorId> output = call.node.output(role)) {
      operand = reshaped(operand_of(call.graph, *output), dims);
      if (operand.dtype != DType::f32) throw Unsupported("oneDNN's statistics are f32");
    } else if (call.node.input(role)) {
      operand = reshaped(call.input(role), dims);
      if (operand.dtype != DType::f32) {
        operand = call.program.converted(operand, DType::f32, row_major(dims));
      }
    } else {
      operand = temporary(dims, DType::f32, row_major(dims));
    }
    return operand;
  };
  Desc desc = bind(DNNL_ARG_VARIANCE, "var").desc;
  if (has_mean && bind(DNNL_ARG_MEAN, "mean").desc != desc) {
    throw Unsupported("oneDNN needs one layout for mean and var");
  }
  return desc;
}

DType lnorm_scale_type(const Call& call) {
  std::optional<DType> shared;
  for (const char* role : {"scale", "shift"}) {
    if (!call.node.input(role)) continue;
    const DType dtype = call.graph.input(call.node, role).dtype;
    shared = shared.value_or(dtype) == dtype ? dtype : DType::f32;
  }
  return is_version_3 ? shared.value_or(DType::f32) : DType::f32;
}

void bind_dense_statistics(Call& call, const Dims& dims) {
  if (bind_statistics(call, dims, /*has_mean=*/true) !=
      desc_of(dims, DType::f32, row_major(dims))) {
    throw Unsupported("oneDNN's {} needs dense statistics", call.node.op);
  }
}

Dims lnorm_dims(const Call& call) {
  const auto split = call.dst.dims.begin() + call.node.attrs.integer("axis");
  Dims dims(call.dst.dims.begin(), split);
  if (dims.empty()) dims = {1};
  dims.push_back(element_count({split, call.dst.dims.end()}));
  return dims;
}

Dims channels_second(const Call& call) {
  if (call.dst.dims.size() < 2) throw Unsupported("oneDNN's bnorm needs two axes or more");
  const int64_t axis = call.node.attrs.integer("axis");
  Dims order = all_axes(call.dst.dims.size());
  order.erase(order.begin() + axis);
  order.insert(order.begin() + 1, axis);
  return order;
}

void add_lnorm(Call& call) {
  const Dims dims = lnorm_dims(call);
  const Dims rows(dims.begin(), dims.end() - 1);
  if (dims != call.dst.dims && !call.post_ops.empty()) {
    throw Unsupported("oneDNN's lnorm has post-ops only over the last axis");
  }
  const Operand src = reshaped(call.input("src"), dims);
  const Operand dst = reshaped(call.dst, dims);

  const bool is_rms = call.node.attrs.flag("rms");
  Normalization norm = normalization_of(call.node, /*is_training=*/false);
  if (is_rms) norm.flags |= rms_flag();
  const DType scale_type = lnorm_scale_type(call);
  bind_scale_and_shift(call, scale_type);
  const Desc statistics = bind_statistics(call, rows, /*has_mean=*/!is_rms);
  const Attributes attributes = call.attributes();
  const auto describe_for = [&](const Desc& from, const Desc& to) {
    return describe_lnorm(attributes, norm, from, to, statistics, type_of(scale_type));
  };
  if (is_version_3) {
    call.add(describe_for(src.desc, dst.desc), {{DNNL_ARG_SRC, src}, {DNNL_ARG_DST, dst}});
  } else {
    call.add_uniform(src, dst, [&](const Desc& data) { return describe_for(data, data); });
  }
}

void add_bnorm(Call& call) {
  const Dims order = channels_second(call);
  Normalization norm = normalization_of(call.node, call.node.attrs.flag("training"));
  norm.flags |= take_relu_flag(call, order);
  bind_scale_and_shift(call, DType::f32);
  bind_dense_statistics(call, {call.dst.dims[order[1]]});
  const Attributes attributes = call.attributes();
  const Operand src = call.input("src").permuted(order);
  // A type that has no kernel of its own must not pass for working in f32.
  if (src.dtype != call.dst.dtype) describe_bnorm(attributes, norm, src.desc);
  call.add_uniform(src, call.dst.permuted(order),
                   [&](const Desc& data) { return describe_bnorm(attributes, norm, data); });
}

void add_gnorm(Call& call) {
  const Operand src = call.input("src");
  const int64_t groups = call.node.attrs.integer("groups");
  const Normalization norm = normalization_of(call.node, call.node.attrs.flag("training"));
  bind_scale_and_shift(call, DType::f32);
  bind_dense_statistics(call, {src.dims[0], groups});
  call.add(describe_gnorm(call.attributes(), norm, src.desc, call.dst.desc, groups),
           {{DNNL_ARG_SRC, src}, {DNNL_ARG_DST, call.dst}});
}

}  // namespace ulpgate::onednn
