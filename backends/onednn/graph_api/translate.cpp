#include "backends/onednn/graph_api/translate.hpp"

#include <algorithm>
#include <map>
#include <span>

#include "backends/onednn/names.hpp"

namespace ulpgate::onednn {
namespace {

using Ids = std::vector<TensorId>;

class Translator {
 public:
  Translator(const Graph& graph, const Constants& constants, std::vector<bool> is_wildcard)
      : graph_(graph),
        constants_(constants),
        consumers_(consumers_of(graph)),
        result_{{}, graph.tensors, std::move(is_wildcard)} {}

  Translation run() && {
    for (size_t index = 0; index < graph_.nodes.size(); ++index) {
      if (can_fold(index)) {
        folded_[graph_.nodes[index].dst()] = index;
      } else if (result_.is_wildcard[index] || !add_node(index)) {
        add_wildcard(index);
      }
    }
    // A partition keeps a tensor to itself unless an op outside it reads that.
    for (const TensorId id : graph_.of_kind(TensorKind::output)) {
      if (!consumers_[id].empty()) add_op({OpKind::End}, {id}, {}, {});
    }
    return std::move(result_);
  }

 private:
  // The fusion patterns expect a transposed matmul operand as an attribute, not as an op.
  bool can_fold(size_t index) const {
    const Node& node = graph_.nodes[index];
    const Tensor& dst = graph_.dst(node);
    if (node.op != "transpose" || result_.is_wildcard[index] || dst.dims.size() < 2) return false;
    Dims swapped = all_axes(dst.dims.size());
    std::swap(swapped.end()[-2], swapped.back());
    const auto is_operand = [&](size_t reader) {
      return graph_.nodes[reader].op == "matmul" && !result_.is_wildcard[reader] &&
             graph_.nodes[reader].input("bias") != node.dst();
    };
    return dst.kind == TensorKind::inner && node.attrs.integers("perm") == swapped &&
           dst.dtype == graph_.input(node, "src").dtype && !folded_.contains(*node.input("src")) &&
           std::ranges::all_of(consumers_[node.dst()], is_operand);
  }

  void add_op(const Spelling& spelling, const Ids& inputs, const Ids& outputs,
              std::vector<size_t> nodes) {
    dnnl::graph::op op(result_.ops.size(), spelling.kind);
    for (const TensorId id : inputs) op.add_input(result_.logical(id));
    for (const TensorId id : outputs) op.add_output(result_.logical(id));
    for (const auto& attr : spelling.attrs) {
      std::visit([&](const auto& value) { op.set_attr(attr.first, value); }, attr.second);
    }
    result_.ops.push_back({op, std::move(nodes)});
  }

  TensorId add_tensor(TensorId like, DType dtype) {
    const Dims dims = result_.tensors[like].dims;
    result_.tensors.push_back({"", dtype, dims, row_major(dims), TensorKind::inner});
    return result_.tensors.size() - 1;
  }

  void add_wildcard(size_t index) {
    result_.is_wildcard[index] = true;
    Ids inputs;
    Ids outputs;
    for (const Port& port : graph_.nodes[index].inputs) inputs.push_back(port.tensor);
    for (const Port& port : graph_.nodes[index].outputs) outputs.push_back(port.tensor);
    add_op({OpKind::Wildcard}, inputs, outputs, {index});
  }

  // False if the API has no op for the node, or none for its types or layouts.
  bool add_node(size_t index) {
    const Node& node = graph_.nodes[index];
    const std::optional<Spelling> spelling = spell(graph_, node, constants_);
    if (!spelling) return false;
    Ids inputs;
    Ids outputs;
    for (const std::string& role : spelling->input_roles) {
      if (node.input(role)) inputs.push_back(*node.input(role));
    }
    for (const std::string& role : spelling->output_roles) {
      if (node.output(role)) outputs.push_back(*node.output(role));
    }
    const auto is_plain = [&](TensorId id) { return graph_.tensors[id].layout.is_plain(); };
    if (inputs.size() + spelling->absorbed_inputs != node.inputs.size() ||
        outputs.size() != node.outputs.size() || !std::ranges::all_of(inputs, is_plain) ||
        !std::ranges::all_of(outputs, is_plain)) {
      return false;
    }

    const size_t first = result_.ops.size();
    if (node.op == "matmul") {
      add_matmul(index, *spelling, inputs);
    } else if (node.op == "eltwise" || node.op == "binary") {
      add_elementwise(index, *spelling, inputs);
    } else {
      add_op(*spelling, inputs, outputs, {index});
    }
    // Adding an op to a graph checks it against the op's schema.
    dnnl::graph::graph trial(dnnl::engine::kind::cpu);
    const bool is_valid =
        std::ranges::all_of(std::span(result_.ops).subspan(first), [&](const Translation::Op& op) {
          return trial.add_op(op.op, /*allow_exception=*/false) == dnnl::graph::status::success;
        });
    while (!is_valid && result_.ops.size() > first) result_.ops.pop_back();
    return is_valid;
  }

  void add_matmul(size_t index, Spelling spelling, Ids inputs) {
    std::vector<size_t> nodes;
    for (size_t operand = 0; operand < 2; ++operand) {
      const auto transpose = folded_.find(inputs[operand]);
      if (transpose == folded_.end()) continue;
      spelling.attrs[operand == 0 ? OpAttr::transpose_a : OpAttr::transpose_b] = true;
      inputs[operand] = *graph_.nodes[transpose->second].input("src");
      nodes.push_back(transpose->second);
    }
    nodes.push_back(index);
    add_op(spelling, inputs, {graph_.nodes[index].dst()}, nodes);
  }

  // The API narrows f32 only in a TypeCast, and knows swish as x * Sigmoid(x).
  void add_elementwise(size_t index, const Spelling& spelling, const Ids& inputs) {
    const Node& node = graph_.nodes[index];
    const DType dtype = graph_.dst(node).dtype;
    const bool narrows = (dtype == DType::f16 || dtype == DType::bf16) &&
                         std::ranges::any_of(inputs, [&](TensorId id) {
                           return graph_.tensors[id].dtype == DType::f32;
                         });
    const TensorId value = narrows ? add_tensor(node.dst(), DType::f32) : node.dst();
    if (node.attrs.text("alg") == "swish") {
      const TensorId gate = add_tensor(value, result_.tensors[value].dtype);
      add_op(spelling, inputs, {gate}, {index});
      add_op({OpKind::Multiply}, {inputs.front(), gate}, {value}, {index});
    } else {
      add_op(spelling, inputs, {value}, {index});
    }
    if (narrows) add_op({OpKind::TypeCast}, {value}, {node.dst()}, {index});
  }

  const Graph& graph_;
  const Constants& constants_;
  std::vector<std::vector<size_t>> consumers_;
  std::map<TensorId, size_t> folded_;  // From the dst of a folded transpose to its node
  Translation result_;
};

}  // namespace

dnnl::graph::logical_tensor Translation::logical(TensorId id) const {
  using Type = dnnl::graph::logical_tensor::data_type;
  const Tensor& tensor = tensors[id];
  // Both APIs number their types as the C interface does.
  const Type type =
      tensor.dtype == DType::boolean ? Type::boolean : static_cast<Type>(type_of(tensor.dtype));
  // No tensor is marked constant, or oneDNN could reuse the weights of an earlier run. A blocked
  // one touches only wildcards, so its strides are never read.
  return {id, type, tensor.dims, tensor.layout.strides};
}

Translation translate(const Graph& graph, const Constants& constants,
                      std::vector<bool> is_wildcard) {
  // A matmul that turns out to be a wildcard needs the transposes that were folded into it.
  while (true) {
    Translation translation = Translator(graph, constants, is_wildcard).run();
    if (translation.is_wildcard == is_wildcard) return translation;
    is_wildcard = translation.is_wildcard;
  }
}

}  // namespace ulpgate::onednn
