#include "drivers/onednn_graph/document.hpp"

#include <algorithm>
#include <queue>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "core/take.hpp"
#include "core/text.hpp"
#include "drivers/onednn_graph/op_kinds.hpp"
#include "reference/graph_builder.hpp"

namespace ulpgate::onednn_graph {
namespace {

// A dump marks what is unknown with a negative number.
std::optional<Dims> known_dims(const Json* list) {
  if (list == nullptr) return std::nullopt;
  const Dims dims = list->integers();
  if (std::ranges::any_of(dims, [](int64_t extent) { return extent < 0; })) return std::nullopt;
  return dims.empty() ? Dims{1} : dims;
}

std::optional<DType> dtype_from(const std::string& name) {
  if (name == "undef") return std::nullopt;
  return name == "boolean" ? DType::boolean : parse_dtype(name);
}

Op read_head(const Json& entry, GraphEdits& edits) {
  Op op{.id = entry.at("id").plain_text(), .kind = entry.at("kind").string(), .source = &entry};
  if (const Json* attrs = entry.find("attrs")) {
    for (const Json& attr : attrs->members()) {
      op.attrs.values[attr.key] = attr.at("value").plain_text();
    }
  }
  for (const auto& [key, value] : take(edits.node_attrs, op.id).value_or(Attrs()).values) {
    op.attrs.values[key] = value;
  }
  op.kind = take(edits.node_kinds, op.id).value_or(op.kind);
  return op;
}

void refuse_missing_kinds(const std::vector<Op>& ops) {
  std::set<std::string> missing;
  for (const Op& op : ops) {
    if (find_kind(op.kind) == nullptr) missing.insert(op.kind);
  }
  if (missing.empty()) return;
  throw Unsupported("ulpgate has no op for oneDNN's {}",
                    join(std::vector(missing.begin(), missing.end()), ", "));
}

std::vector<LogicalTensor> read_tensors(const Json& list, const GraphEdits& edits) {
  std::vector<LogicalTensor> tensors;
  for (const Json& entry : list.items()) {
    LogicalTensor tensor{entry.at("id").plain_text()};
    const auto edit = edits.tensor_dtypes.find(tensor.id);
    tensor.dtype = edit != edits.tensor_dtypes.end()
                       ? edit->second
                       : dtype_from(lowercase(entry.at("dtype").string()));
    tensor.shape = known_dims(entry.find("shape"));
    const Json* layout = entry.find("layout_type");
    if (layout == nullptr || layout->string() == "strided") {
      tensor.strides = known_dims(entry.find("stride"));
    }
    tensors.push_back(std::move(tensor));
  }
  return tensors;
}

// Statistics, and a norm's scale and shift, keep their type: oneDNN wants them in f32. So do the
// codes of quantized tensors.
void retype(Op& op, DType dtype) {
  const auto change = [&](LogicalTensor& tensor) {
    if (tensor.dtype && info(*tensor.dtype).is_float && !is_byte_float(*tensor.dtype)) {
      tensor.dtype = dtype;
    }
  };
  const bool is_norm = op.kind.contains("Norm");
  for (size_t i = 0; i < op.inputs.size() && (i == 0 || !is_norm); ++i) change(op.inputs[i]);
  if (!op.outputs.empty()) change(op.outputs.front());
}

// Keeps the order of the file as far as it can.
std::vector<Op> producers_first(std::vector<Op> ops) {
  std::unordered_map<std::string, size_t> producer;
  for (size_t index = 0; index < ops.size(); ++index) {
    for (const LogicalTensor& output : ops[index].outputs) {
      if (!producer.emplace(output.id, index).second) {
        throw InputError("tensor {} is the result of two ops", output.id);
      }
    }
  }
  std::vector<std::vector<size_t>> readers(ops.size());
  std::vector<size_t> waits(ops.size());
  std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
  for (size_t index = 0; index < ops.size(); ++index) {
    for (const LogicalTensor& input : ops[index].inputs) {
      if (!producer.contains(input.id)) continue;
      readers[producer[input.id]].push_back(index);
      ++waits[index];
    }
    if (waits[index] == 0) ready.push(index);
  }
  std::vector<Op> sorted;
  while (!ready.empty()) {
    const size_t index = ready.top();
    ready.pop();
    sorted.push_back(std::move(ops[index]));
    for (const size_t reader : readers[index]) {
      if (--waits[reader] == 0) ready.push(reader);
    }
  }
  for (size_t index = 0; index < ops.size(); ++index) {
    if (waits[index] > 0) throw InputError("node '{}' depends on a cycle", ops[index].name());
  }
  return sorted;
}

}  // namespace

std::string Op::attr(std::string_view key, std::string_view fallback) const {
  return attrs.values.contains(key) ? attrs.text(key) : std::string(fallback);
}

std::vector<Op> read_ops(const std::string& path, const Json& document, GraphEdits& edits) {
  const Json& list = document.at("graph");
  reading(path, list, "", [&] {
    if (list.items().empty() || list.items().size() > max_nodes) {
      throw InputError("a graph has 1 to {} ops, got {}", max_nodes, list.items().size());
    }
  });
  std::vector<Op> ops;
  for (const Json& entry : list.items()) {
    ops.push_back(reading(path, entry, "node", [&] { return read_head(entry, edits); }));
  }
  refuse_missing_kinds(ops);

  std::unordered_set<std::string> tensor_ids;
  for (Op& op : ops) {
    reading(path, *op.source, fmt::format("node '{}'", op.name()), [&] {
      op.inputs = read_tensors(op.source->at("inputs"), edits);
      op.outputs = read_tensors(op.source->at("outputs"), edits);
    });
    if (edits.dtype) retype(op, *edits.dtype);
    for (const LogicalTensor& tensor : op.inputs) tensor_ids.insert(tensor.id);
    for (const LogicalTensor& tensor : op.outputs) tensor_ids.insert(tensor.id);
  }
  for (const std::string& id : tensor_ids) edits.tensor_dtypes.erase(id);
  return reading(path, list, "", [&] { return producers_first(std::move(ops)); });
}

}  // namespace ulpgate::onednn_graph
