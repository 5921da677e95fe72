#include "drivers/common/chain.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/error.hpp"
#include "core/take.hpp"
#include "core/text.hpp"

namespace ulpgate {
namespace {

// oneDNN's own limit.
constexpr size_t max_post_ops = 32;

Storage operand_storage(const PostOp& post_op, const PostOperand& operand, const Storage& dst,
                        bool has_shape_of_dst) {
  if (post_op.op == "accumulate") {
    Storage old = dst;
    old.dtype = post_op.sum_dtype.value_or(dst.dtype);
    if (info(old.dtype).bits != info(dst.dtype).bits) {
      throw Unsupported("a sum post-op can read dst only as a type of the same size");
    }
    return old;
  }
  Storage storage = operand.storage;
  if (storage.tag.empty()) storage.tag = has_shape_of_dst ? dst.tag : "abx";
  return storage;
}

void store_in_dst(Graph& graph, TensorId input) {
  if (std::ranges::any_of(graph.tensors, [](const Tensor& t) { return t.stored_in.has_value(); })) {
    throw Unsupported("only one input can start in dst: src in place, or that of a sum post-op");
  }
  graph.tensors[input].stored_in = graph.nodes.back().dst();
}

}  // namespace

Chain::Chain(const std::string& op, Attrs attrs, const std::string& name)
    : first_{name.empty() ? op : name, op, std::move(attrs)} {}

void Chain::input(const std::string& role, const Storage& storage, const Dims& dims) {
  first_.inputs.push_back({role, add_input(role, storage, dims)});
}

void Chain::statistic(const std::string& role, const std::string& tag, DType dtype) {
  first_.outputs.push_back({role, role, dtype, tag});
}

Graph Chain::finish(const Problem& problem, const Storage& dst, size_t channel_axis) && {
  for (PostOp& post_op : parse_post_ops(problem["attr-post-ops"])) append(std::move(post_op));
  if (post_ops_.size() > max_post_ops) {
    throw InputError("expected at most {} post-ops, got {}", max_post_ops, post_ops_.size());
  }

  Quantizations pending = parse_quantizations(problem["attr-scales"], problem["attr-zero-points"]);
  const auto of_dst = take(pending, "dst");
  const auto of_result = scales_after_op_ ? take(pending, "src") : std::nullopt;
  if (of_result && of_result->zero_point) throw Unsupported("{} has no src zero point", first_.op);
  for (Port& port : first_.inputs) {
    if (const auto of_input = take(pending, port.role)) port.tensor = dequantized(port, *of_input);
  }
  if (!pending.empty()) {
    throw Unsupported("{} has no {} to scale or shift", first_.op, pending.begin()->first);
  }

  size_t nodes_left = 1 + (of_result ? 1 : 0) + post_ops_.size() + (of_dst ? 1 : 0);
  const auto add = [&](NodeRequest node) {
    return add_node(std::move(node), dst, --nodes_left == 0);
  };
  TensorId result = add(std::move(first_));
  if (of_result) result = add(conversion("dequantize", "src", result, *of_result));
  for (const PostOp& post_op : post_ops_)
    result = add(post_op_node(post_op, result, dst, channel_axis));
  if (of_dst) result = add(conversion("quantize", "dst", result, *of_dst));
  if (Tensor& last = builder_.tensor(result); !dst.strides.empty()) {
    last.layout = strided_layout(dst.strides, last.dims);
  }

  Graph graph = std::move(builder_).finish();
  if (old_dst_) store_in_dst(graph, *old_dst_);
  return graph;
}

TensorId Chain::add_input(const std::string& name, const Storage& storage, const Dims& dims) {
  const TensorId id = builder_.add_input(name, storage.dtype, dims, storage.tag);
  if (!storage.strides.empty()) builder_.tensor(id).layout = strided_layout(storage.strides, dims);
  return id;
}

TensorId Chain::add_node(NodeRequest node, const Storage& dst, bool is_last) {
  node.outputs.insert(node.outputs.begin(), {"dst", is_last ? "dst" : node.name + "_dst",
                                             is_last ? dst.dtype : DType::f32, dst.tag});
  return builder_.add_node(std::move(node)).dst();
}

NodeRequest Chain::post_op_node(const PostOp& post_op, TensorId src, const Storage& dst,
                                size_t channel_axis) {
  const Dims dims = builder_.tensor(src).dims;
  NodeRequest node{unused_node_name(post_op.name), post_op.op, post_op.attrs, {{"src", src}}};
  for (const PostOperand& operand : post_op.operands) {
    const Dims shape = operand.dims(dims, channel_axis);
    const Storage storage = operand_storage(post_op, operand, dst, shape == dims);
    if (operand.role == "old" && old_dst_) {
      if (builder_.tensor(*old_dst_).dtype != storage.dtype) {
        throw Unsupported("all sum post-ops must read dst as one type");
      }
      node.inputs.push_back({operand.role, *old_dst_});
      continue;
    }
    const std::string name =
        operand.name.empty() ? fmt::format("post{}", ++operand_count_) : operand.name;
    node.inputs.push_back({operand.role, add_input(name, storage, shape)});
    if (operand.role == "old") old_dst_ = node.inputs.back().tensor;
  }
  return node;
}

// A quantize or dequantize node, whose parameters are named after the tensor `of`.
NodeRequest Chain::conversion(const std::string& op, const std::string& of, TensorId src,
                              const Quantization& quantization) {
  NodeRequest node{op + "_" + of, op, {}, {{"src", src}}};
  const auto add = [&](const std::string& role, const std::optional<QuantParameter>& parameter) {
    if (!parameter) return;
    const Dims dims = parameter->dims(builder_.tensor(src).dims, scaled_axis_);
    const TensorId id = add_input(of + "_" + role, {parameter->dtype}, dims);
    if (!parameter->value.empty()) builder_.tensor(id).fill = "constant:value=" + parameter->value;
    if (parameter->is_on_host()) node.attrs.values["host_" + role] = "true";
    node.inputs.push_back({role, id});
  };
  add("scale", quantization.scale);
  add("zero_point", quantization.zero_point);
  return node;
}

TensorId Chain::dequantized(const Port& input, const Quantization& quantization) {
  const DType stored = builder_.tensor(input.tensor).dtype;
  // Without a scale, a narrow integer stays an integer, and its sums stay exact.
  const bool stays_integer = !quantization.scale && !info(stored).is_float && stored != DType::s32;
  NodeRequest node = conversion("dequantize", input.role, input.tensor, quantization);
  node.outputs.push_back({"dst", node.name + "_dst", stays_integer ? DType::s32 : DType::f32});
  return builder_.add_node(std::move(node)).dst();
}

std::string Chain::unused_node_name(const std::string& name) const {
  std::string unused = name;
  for (int number = 2; std::ranges::contains(builder_.graph().nodes, unused, &Node::name);
       ++number) {
    unused = fmt::format("{}_{}", name, number);
  }
  return unused;
}

Graph apply_in_place(const Problem& problem, Graph graph, std::string_view input) {
  if (!parse_bool(problem["inplace"])) return graph;
  const TensorId id = graph.find(input).value();
  const Tensor& src = graph.tensors[id];
  const Tensor& dst = graph.result();
  if (src.dtype != dst.dtype || src.dims != dst.dims || src.layout != dst.layout) {
    throw Unsupported("in place, src and dst need the same type, shape and layout");
  }
  store_in_dst(graph, id);
  return graph;
}

}  // namespace ulpgate
