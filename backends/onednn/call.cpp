#include <algorithm>
#include <tuple>

#include "backends/common/chain.hpp"
#include "backends/onednn/primitive.hpp"
#include "core/error.hpp"

namespace ulpgate::onednn {
namespace {

// Nothing where the descriptor has gaps, or holds more than the elements, as with s8 by s8.
std::optional<std::string> tag_for(const Tensor& tensor, const Operand& wanted) {
  const std::optional<Operand> own_rank = wanted.reshaped(tensor.dims);
  const std::optional<Layout> layout = own_rank ? layout_of(own_rank->desc) : std::nullopt;
  if (!layout) return std::nullopt;
  std::string tag = tag_of(*layout, tensor.dims);
  const int64_t span = parse_layout(tag, tensor.dims).span(tensor.dims);
  if (storage_bytes(tensor.dtype, span) != wanted.desc.get_size()) return std::nullopt;
  return tag;
}

bool has_one_use(const Graph& graph, TensorId id) {
  int64_t reads = 0;
  for (const Node& node : graph.nodes) reads += std::ranges::count(node.inputs, id, &Port::tensor);
  return reads == 1 && !graph.tensors[id].stored_in;
}

}  // namespace

Call::Call(const Graph& whole, const Fusion& fusion)
    : graph(whole),
      node(*fusion.node),
      post_ops(fusion.post_ops),
      dst(operand_of(whole, fusion.last->dst())),
      fusion_(fusion) {}

Operand Call::input(const Node& of, std::string_view role) const {
  return operand_of(graph, fusion_.stored(of.input(role).value()));
}

Desc Call::planned(const Operand& operand, int64_t runtime_axes) const {
  if (runtime_axes == 0) return operand.desc;
  const Tensor& tensor = graph.tensors[operand.tensor];
  if (tensor.dims != operand.dims) throw Unsupported("oneDNN's run-time dimensions need one rank");
  Dims dims = tensor.dims;
  Dims strides = tensor.layout.strides;
  // In a dense layout, an axis of extent 1 has the stride of the next one outside it.
  Dims innermost_first = all_axes(dims.size());
  std::ranges::sort(innermost_first, {},
                    [&](int64_t axis) { return std::tuple(strides[axis], dims[axis], -axis); });
  bool is_open = false;
  for (const int64_t axis : innermost_first) {
    if (is_open) strides[axis] = DNNL_RUNTIME_DIM_VAL;
    if (((runtime_axes >> axis) & 1) == 0) continue;
    dims[axis] = DNNL_RUNTIME_DIM_VAL;
    is_open = true;
  }
  if (!tensor.layout.is_plain()) return open_blocked_desc(tensor, dims, type_of(tensor.dtype));
  return {dims, type_of(tensor.dtype), strides};
}

std::optional<Operand> Call::packed(const Operand& operand, const Desc& desc) {
  if (operand.desc != desc && fusion_.is_whole_graph && has_one_use(graph, operand.tensor)) {
    const Tensor& tensor = graph.tensors[operand.tensor];
    Operand wanted{desc, operand.dims, operand.dtype, operand.tensor};
    if (const std::optional<std::string> tag = tag_for(tensor, wanted)) {
      program.ask_for(tensor, *tag);
      return wanted;
    }
  }
  return program.packed(operand, desc);
}

void Call::append_sum(dnnl::post_ops& list, const Node& sum) const {
  if (!backend::accumulates_into(graph, sum, dst.tensor)) {
    throw Unsupported("oneDNN's sum post-op reads the old values from dst");
  }
  // "Sum Post-op" (doc/programming_model/attributes_post_ops.md) and doc/primitives/reorder.md
  // state these two limits, which the library does not check.
  const DType old = graph.input(sum, "old").dtype;
  const double zero_point = sum.attrs.real("zero_point");
  if (zero_point != 0 && (info(old).is_float || round_to(DType::s32, zero_point) != zero_point)) {
    throw Unsupported("oneDNN's sum post-op has a zero point only for integers");
  }
  const bool is_reorder = node.op == "reorder" || node.op == "dequantize" || &node == &sum;
  if (is_reorder && !backend::is_beta(graph, sum, dst.tensor)) {
    throw Unsupported("oneDNN's reorder has a sum post-op with a scale only");
  }
  list.append_sum(static_cast<float>(sum.attrs.real("scale")), static_cast<int32_t>(zero_point),
                  old == dst.dtype ? dnnl::memory::data_type::undef : type_of(old));
}

void Call::append(dnnl::post_ops& list, const Node& post_op) {
  const int position = DNNL_ARG_ATTR_MULTIPLE_POST_OP(list.len());
  const auto bind = [&](int argument, std::string_view role) -> Operand& {
    return arguments[position | argument] = input(post_op, role).with_rank(dst.dims.size());
  };
  if (post_op.op == "eltwise") {
    append_eltwise(list, function_of(post_op));
  } else if (post_op.op == "accumulate") {
    append_sum(list, post_op);
  } else if (post_op.op == "select") {
    Operand& cond = bind(DNNL_ARG_SRC_2, "cond");
    if (cond.dims != dst.dims) throw Unsupported("oneDNN's select does not broadcast cond");
    // doc/primitives/binary.md asks for this type and layout, which a post-op does not check.
    if (type_of(cond.dtype) != dnnl::memory::data_type::s8)
      throw Unsupported("oneDNN's select needs a cond of s8");
    cond = program.converted(cond, cond.dtype, graph.tensors[dst.tensor].layout);
    append_select(list, bind(DNNL_ARG_SRC_1, "src1").desc, cond.desc);
  } else if (post_op.attrs.text("alg") == "prelu") {
    // This post-op takes no descriptor: its slopes are f32, with axis 1 innermost.
    Operand& slopes = bind(DNNL_ARG_WEIGHTS, "src1");
    slopes = program.converted(slopes, DType::f32,
                               parse_layout(slopes.dims.size() > 1 ? "axb" : "a", slopes.dims));
    int mask = 0;
    for (size_t axis = 0; axis < slopes.dims.size(); ++axis) {
      if (slopes.dims[axis] > 1) mask |= 1 << axis;
    }
    append_prelu(list, mask);
  } else {
    list.append_binary(binary_algorithm(post_op), bind(DNNL_ARG_SRC_1, "src1").desc);
  }
}

Attributes Call::attributes() {
  Attributes result;
  dnnl::post_ops list;
  add_input_scales(result, list);
  for (const Node& post_op : post_ops) append(list, post_op);
  add_dst_scales(result, list);
  result.set_post_ops(list);
  return result;
}

void Call::add(const KernelDesc& kernel, Arguments more, const std::string& prefix) {
  more.insert(arguments.begin(), arguments.end());
  program.add(kernel, std::move(more), prefix);
}

void Call::add_uniform(const Operand& src, const Operand& to,
                       const std::function<KernelDesc(const Desc& data)>& describe_for) {
  if (src.desc == to.desc) {
    add(describe_for(src.desc), {{DNNL_ARG_SRC, src}, {DNNL_ARG_DST, to}});
    return;
  }
  if (std::ranges::contains(post_ops, "accumulate", &Node::op)) {
    throw Unsupported("oneDNN's {} has no sum post-op where src and dst differ", node.op);
  }
  if (fusion_.has_scales()) throw Unsupported("oneDNN's {} has no scales here", node.op);
  const DType dtype = src.dtype == to.dtype ? src.dtype : DType::f32;
  const Operand from = program.converted(src, dtype, row_major(src.dims));
  const Operand result = from.desc == to.desc ? to : temporary(to.dims, dtype, row_major(to.dims));
  add(describe_for(from.desc), {{DNNL_ARG_SRC, from}, {DNNL_ARG_DST, result}});
  if (result.temporary) program.add_reorder(result, to);
}

}  // namespace ulpgate::onednn
