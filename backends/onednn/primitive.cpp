#include "backends/onednn/primitive.hpp"

#include <set>

#include "backends/common/chain.hpp"
#include "backends/onednn/gradients.hpp"
#include "core/error.hpp"
#include "core/view.hpp"

namespace ulpgate::onednn {
namespace {

void refuse_post_ops(const Call& call) {
  if (!call.post_ops.empty()) throw Unsupported("oneDNN has no post-ops on {}", call.node.op);
}

void add_reduce(Call& call) {
  const Operand src = call.input("src");
  if (src.dims == call.dst.dims) throw Unsupported("oneDNN has no reduction over one element");
  call.add(describe<dnnl::reduction>(call.attributes(), reduction_algorithm(call.node), src.desc,
                                     call.dst.desc, static_cast<float>(call.node.attrs.real("p")),
                                     static_cast<float>(call.node.attrs.real("eps"))),
           {{DNNL_ARG_SRC, src}, {DNNL_ARG_DST, call.dst}});
}

void add_softmax(Call& call) {
  if (call.node.output("stats") || call.node.attrs.flag("inf_as_zero")) {
    throw Unsupported("oneDNN's softmax primitive has neither stats nor inf_as_zero");
  }
  const Operand src = call.input("src");
  Attributes attributes = call.attributes();
  set_accumulation_mode(attributes, call.node.attrs.text("acc_mode"));
  call.add(describe<Softmax>(attributes, dnnl::prop_kind::forward_inference,
                             softmax_algorithm(call.node), src.desc, call.dst.desc,
                             static_cast<int>(call.node.attrs.integer("axis"))),
           {{DNNL_ARG_SRC, src}, {DNNL_ARG_DST, call.dst}});
}

void add_eltwise(Call& call) {
  const Attributes attributes = call.attributes();
  call.add_uniform(call.input("src"), call.dst, [&](const Desc& data) {
    return describe_eltwise(attributes, function_of(call.node), data);
  });
}

void add_binary(Call& call) {
  const Operand src = call.aligned("src");
  const Operand src1 = call.aligned("src1");
  const Attributes attributes = call.attributes();
  if (call.node.attrs.text("alg") == "prelu") {
    if (src.dims != call.dst.dims) throw Unsupported("oneDNN's prelu does not broadcast src");
    call.arguments[DNNL_ARG_WEIGHTS] = src1;
    call.add_uniform(src, call.dst,
                     [&](const Desc& data) { return describe_prelu(attributes, data, src1.desc); });
    return;
  }
  call.add(describe<dnnl::binary>(attributes, binary_algorithm(call.node), src.desc, src1.desc,
                                  call.dst.desc),
           {{DNNL_ARG_SRC_0, src}, {DNNL_ARG_SRC_1, src1}, {DNNL_ARG_DST, call.dst}});
}

void add_select(Call& call) {
  const Operand src = call.aligned("src");
  const Operand src1 = call.aligned("src1");
  const Operand cond = call.aligned("cond");
  const KernelDesc kernel =
      describe_select(call.attributes(), src.desc, src1.desc, cond.desc, call.dst.desc);
  if (cond.dims != src.dims) throw Unsupported("oneDNN's select does not broadcast cond");
  call.add(kernel, {{DNNL_ARG_SRC_0, src},
                    {DNNL_ARG_SRC_1, src1},
                    {DNNL_ARG_SRC_2, cond},
                    {DNNL_ARG_DST, call.dst}});
}

// Binds every input in order, for sum and concat.
std::vector<Desc> bind_sources(Call& call) {
  refuse_post_ops(call);
  std::vector<Desc> descs;
  for (const Port& port : call.node.inputs) {
    const int argument = DNNL_ARG_MULTIPLE_SRC + static_cast<int>(descs.size());
    descs.push_back((call.arguments[argument] = operand_of(call.graph, port.tensor)).desc);
  }
  return descs;
}

void add_concat(Call& call) {
  const auto axis = static_cast<int>(call.node.attrs.integer("axis"));
  call.add(describe_join<dnnl::concat>(call.dst.desc, axis, bind_sources(call)),
           {{DNNL_ARG_DST, call.dst}});
}

void add_accumulate(Call& call) {
  refuse_post_ops(call);
  if (backend::accumulates_into(call.graph, call.node, call.dst.tensor)) {
    call.post_ops = {&call.node, 1};
    call.program.add_reorder(call.input("src"), call.dst, call.attributes());
    return;
  }
  if (call.node.attrs.real("zero_point") != 0) throw Unsupported("oneDNN's sum has no zero point");
  std::vector<float> scales;
  for (const Port& port : call.node.inputs) {
    scales.push_back(port.role == "old" ? static_cast<float>(call.node.attrs.real("scale")) : 1);
  }
  call.add(describe_join<dnnl::sum>(call.dst.desc, scales, bind_sources(call)),
           {{DNNL_ARG_DST, call.dst}});
}

// Also for a lone quantize or dequantize.
void add_reorder(Call& call) {
  const Operand src = call.input("src");
  const int64_t runtime = call.node.op == "reorder" ? call.node.attrs.integer("runtime") : 0;
  call.add(dnnl::reorder::primitive_desc(cpu_engine(), call.planned(src, runtime), cpu_engine(),
                                         call.planned(call.dst, runtime), call.attributes()),
           {{DNNL_ARG_FROM, src}, {DNNL_ARG_TO, call.dst}}, "reorder:");
}

void add_transpose(Call& call) {
  refuse_post_ops(call);
  call.program.add_reorder(call.input("src").permuted(call.node.attrs.integers("perm")), call.dst);
}

// oneDNN's reshape changes only a descriptor, and refuses where padding or order forbids that.
void add_reshape(Call& call) {
  refuse_post_ops(call);
  const Operand src = call.input("src");
  if (const std::optional<Operand> from = src.reshaped(call.dst.dims)) {
    call.program.add_reorder(*from, call.dst);
  } else if (const std::optional<Operand> to = call.dst.reshaped(src.dims)) {
    call.program.add_reorder(src, *to);
  } else {
    const Operand dense = call.program.converted(src, src.dtype, row_major(src.dims));
    call.program.add_reorder(dense.reshaped(call.dst.dims).value(), call.dst);
  }
}

void add_broadcast(Call& call) {
  refuse_post_ops(call);
  const Tensor& tensor = call.graph.input(call.node, "src");
  const Layout plain = tensor.layout.is_plain() ? tensor.layout : row_major(tensor.dims);
  Operand src = call.program.converted(call.input("src"), tensor.dtype, plain);
  const View stretched = View{src.dtype, src.dims, plain.strides}.broadcast(call.dst.dims);
  src.desc = desc_of(stretched.dims, src.dtype, {stretched.strides, {}});
  call.program.add_reorder(src, call.dst);
}

// bool travels as s8, which is right only for values that are already 0 or 1.
void check_bool_result(const Graph& graph, const Node& last) {
  if (graph.dst(last).dtype != DType::boolean) return;
  static const std::set<std::string> comparisons{"ge", "gt", "le", "lt", "eq", "ne"};
  const bool is_boolean = last.op == "binary"
                              ? comparisons.contains(last.attrs.text("alg"))
                              : graph.tensors[last.inputs.back().tensor].dtype == DType::boolean;
  if (!is_boolean) throw Unsupported("oneDNN has no conversion to bool");
}

// Names the types but not the shape, so that like skips are counted together.
std::string missing_kernel(const Graph& graph, const Fusion& fusion) {
  std::set<std::string> types{std::string(to_string(graph.dst(*fusion.last).dtype))};
  for (const Port& port : fusion.node->inputs) {
    types.emplace(to_string(graph.tensors[fusion.stored(port.tensor)].dtype));
  }
  return fmt::format("oneDNN has no kernel for this {} in {}{}", fusion.node->op,
                     join(std::vector(types.begin(), types.end()), " and "),
                     fusion.has_scales()       ? " with its attributes"
                     : fusion.post_ops.empty() ? ""
                                               : " with its post-ops");
}

}  // namespace

backend::NamedKernel prepare_primitive(const Graph& graph, const Fusion& fusion) {
  static const std::map<std::string, void (*)(Call&)> adders{{"accumulate", add_accumulate},
                                                             {"dequantize", add_reorder},
                                                             {"quantize", add_reorder},
                                                             {"binary", add_binary},
                                                             {"bnorm", add_bnorm},
                                                             {"broadcast", add_broadcast},
                                                             {"concat", add_concat},
                                                             {"eltwise", add_eltwise},
                                                             {"gnorm", add_gnorm},
                                                             {"lnorm", add_lnorm},
                                                             {"matmul", add_matmul},
                                                             {"reduce", add_reduce},
                                                             {"reorder", add_reorder},
                                                             {"reshape", add_reshape},
                                                             {"select", add_select},
                                                             {"softmax", add_softmax},
                                                             {"transpose", add_transpose},
                                                             {"lnorm_bwd", add_lnorm_bwd},
                                                             {"bnorm_bwd", add_bnorm_bwd},
                                                             {"softmax_bwd", add_softmax_bwd},
                                                             {"eltwise_bwd", add_eltwise_bwd}};
  const auto adder = adders.find(fusion.node->op);
  if (adder == adders.end()) throw Unsupported("oneDNN has no {} primitive", fusion.node->op);
  check_bool_result(graph, *fusion.last);
  try {
    Call call(graph, fusion);
    adder->second(call);
    return std::move(call.program).finish();
  } catch (const dnnl::error& error) {
    // oneDNN reports many of its limits as invalid arguments.
    if (error.status != dnnl_unimplemented && error.status != dnnl_invalid_arguments) throw;
    throw Unsupported("{}", missing_kernel(graph, fusion));
  }
}

}  // namespace ulpgate::onednn
