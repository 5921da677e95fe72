#include "drivers/onednn_graph/translator.hpp"

#include "core/take.hpp"
#include "core/text.hpp"

namespace ulpgate::onednn_graph {
namespace {

// The strides in a file hold only for the shape in that file.
Layout stated_layout(const LogicalTensor& stated, const Dims& dims) {
  if (!stated.strides || stated.shape != dims) return row_major(dims);
  return strided_layout(*stated.strides, dims);
}

}  // namespace

Translator::Translator(const std::vector<Op>& ops, GraphEdits& edits, Attrs math_mode)
    : edits_(edits), math_mode_(std::move(math_mode)) {
  for (const Op& op : ops) {
    for (const LogicalTensor& input : op.inputs) ++reads_[input.id];
  }
}

void Translator::begin(const Op& op) {
  op_ = &op;
  steps_ = 0;
}

TensorId Translator::input(size_t index, const std::optional<Dims>& usual_dims) {
  if (index >= op_->inputs.size()) {
    throw InputError("expected at least {} inputs, got {}", index + 1, op_->inputs.size());
  }
  const LogicalTensor& stated = op_->inputs[index];
  if (ids_.contains(stated.id)) return ids_[stated.id];

  const auto edit = take(edits_.input_shapes, stated.id);
  const std::optional<Dims> dims = edit && edit->dims ? edit->dims
                                   : usual_dims       ? usual_dims
                                                      : stated.shape;
  if (!dims) throw InputError("input {} has no shape; give one with --in-shapes", stated.id);
  if (!stated.dtype) throw InputError("input {0} has no type; give one with --dt={0}:", stated.id);
  const TensorId id = builder_.add_input("t" + stated.id, *stated.dtype, *dims);
  builder_.tensor(id).layout = edit ? edit->layout_for(*dims) : stated_layout(stated, *dims);
  return ids_[stated.id] = id;
}

TensorId Translator::add_parameter(const std::string& role, DType dtype, const Dims& dims,
                                   std::string fill) {
  const TensorId id = builder_.add_input(op_->name() + "_" + role, dtype, dims);
  builder_.tensor(id).fill = std::move(fill);
  return id;
}

bool Translator::is_private_input(size_t index) const {
  const std::string& id = op_->inputs[index].id;
  const Tensor& source = tensor(ids_.at(id));
  return source.kind == TensorKind::input && source.layout.is_plain() && reads_.at(id) == 1;
}

TensorId Translator::transposed_input(size_t index) {
  const TensorId id = input(index);
  Dims order = all_axes(tensor(id).dims.size());
  std::swap(order[order.size() - 2], order.back());
  if (!is_private_input(index)) {
    return add_step("transpose", {{{"perm", join(order, ",")}}}, {{"src", id}});
  }
  Tensor& source = builder_.tensor(id);
  source.dims = permute(source.dims, order);
  source.layout.strides = permute(source.layout.strides, order);
  return id;
}

TensorId Translator::reshaped_input(size_t index, const Dims& dims) {
  const TensorId id = input(index);
  Tensor& source = builder_.tensor(id);
  if (source.dims == dims) return id;
  if (!is_private_input(index) || source.layout != row_major(source.dims) ||
      source.count() != element_count(dims)) {
    return add_step("reshape", {{{"shape", join(dims, ",")}}}, {{"src", id}});
  }
  source.dims = dims;
  source.layout = row_major(dims);
  return id;
}

std::string Translator::next_node_name() { return fmt::format("{}_step{}", op_->name(), ++steps_); }

TensorId Translator::add_step(const std::string& name, Attrs attrs, std::vector<Port> inputs,
                              std::optional<DType> dtype) {
  const std::string step = next_node_name();
  return builder_
      .add_node({step, name, std::move(attrs), std::move(inputs), {{"dst", step, dtype}}})
      .dst();
}

const LogicalTensor& Translator::result(size_t index) const {
  if (index >= op_->outputs.size()) {
    throw InputError("expected at least {} outputs, got {}", index + 1, op_->outputs.size());
  }
  return op_->outputs[index];
}

void Translator::add_result(const std::string& name, Attrs attrs, std::vector<Port> inputs,
                            const std::vector<std::string>& roles, size_t first) {
  NodeRequest request{first == 0 ? op_->name() : next_node_name(), name, std::move(attrs),
                      std::move(inputs)};
  for (size_t i = 0; i < roles.size(); ++i) {
    if (roles[i].empty()) continue;
    request.outputs.push_back({roles[i], "t" + result(first + i).id, result(first + i).dtype});
  }
  const Node& node = builder_.add_node(std::move(request));
  for (size_t i = 0; i < roles.size(); ++i) {
    if (roles[i].empty()) continue;
    const LogicalTensor& stated = result(first + i);
    Tensor& output = builder_.tensor(ids_[stated.id] = node.output(roles[i]).value());
    const auto edit = take(edits_.input_shapes, stated.id);
    if (edit && edit->dims.value_or(output.dims) != output.dims) {
      throw InputError("--in-shapes: tensor {} has shape {}, not {}", stated.id,
                       to_string(output.dims), to_string(*edit->dims));
    }
    output.layout = edit ? edit->layout_for(output.dims) : stated_layout(stated, output.dims);
  }
}

void Translator::mark_output(const std::string& id) {
  if (!ids_.contains(id)) throw InputError("output {} is no tensor of this graph", id);
  Tensor& output = builder_.tensor(ids_[id]);
  if (output.kind == TensorKind::inner) output.kind = TensorKind::output;
}

}  // namespace ulpgate::onednn_graph
