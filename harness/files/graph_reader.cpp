#include <algorithm>
#include <filesystem>
#include <unordered_map>
#include <unordered_set>

#include "core/take.hpp"
#include "core/text.hpp"
#include "harness/files/graph_file.hpp"
#include "harness/files/json_file.hpp"
#include "reference/graph_builder.hpp"
#include "reference/op.hpp"

namespace ulpgate {
namespace {

// [2, 3] or "2x3"
Dims dims_from(const Json& value) {
  return value.kind == Json::Kind::string ? parse_dims(value.text) : value.integers();
}

// Names go into one-line reports, and to backends as C strings.
std::string checked_name(const std::string& name) {
  if (name.empty() || std::ranges::any_of(name, [](unsigned char c) { return c < ' '; })) {
    throw InputError("expected a name of printable characters, got {}", json_string(name));
  }
  return name;
}

Layout layout_from(const Json& entry, const Dims& dims) {
  const Json* tag = entry.find("layout");
  const Json* strides = entry.find("strides");
  if (tag != nullptr && strides != nullptr) {
    throw InputError(R"(expected "layout" or "strides", got both)");
  }
  if (strides != nullptr) return strided_layout(dims_from(*strides), dims);
  try {
    return tag != nullptr ? parse_layout(tag->string(), dims) : row_major(dims);
  } catch (const Unsupported& error) {
    // A sweep may meet a tag of another rank and skip it, but in a file it is a slip.
    throw InputError("{}", error.what());
  }
}

// Tensor i of the result is tensor order[i] of `graph`.
Graph renumbered(Graph graph, const std::vector<TensorId>& order) {
  std::vector<TensorId> new_id(graph.tensors.size(), order.size());
  std::vector<Tensor> tensors;
  for (const TensorId id : order) {
    new_id[id] = tensors.size();
    tensors.push_back(graph.tensors[id]);
  }
  if (order.size() != new_id.size() || std::ranges::contains(new_id, order.size())) {
    throw InputError("expected each of the {} tensors once", new_id.size());
  }
  graph.tensors = std::move(tensors);
  for (Tensor& tensor : graph.tensors) {
    if (tensor.stored_in) tensor.stored_in = new_id[*tensor.stored_in];
  }
  for (Node& node : graph.nodes) {
    for (Port& port : node.inputs) port.tensor = new_id[port.tensor];
    for (Port& port : node.outputs) port.tensor = new_id[port.tensor];
  }
  return graph;
}

class Reader {
 public:
  Reader(std::string path, GraphEdits edits) : path_(std::move(path)), edits_(std::move(edits)) {}

  Graph read(const Json& document) {
    reading(path_, document, "", [&] { read_head(document); });
    const std::vector<Json>& inputs = document.at("inputs").members();
    for (const Json& entry : inputs) about_input(entry, [&] { add_input(entry); });
    for (const Json& entry : document.at("ops").items()) {
      const std::string name =
          reading(path_, entry, "node", [&] { return checked_name(entry.at("name").string()); });
      reading(path_, entry, fmt::format("node '{}'", name), [&] { add_node(name, entry); });
    }
    if (const Json* outputs = document.find("outputs")) {
      reading(path_, *outputs, "\"outputs\"", [&] { mark_outputs(*outputs); });
    }
    const auto consumers = consumers_of(builder_.graph());
    for (const Json& entry : inputs) {
      about_input(entry, [&] {
        if (consumers[id_of(entry.key)].empty()) throw InputError("no op reads it");
      });
    }
    Graph graph = reading(path_, document, "", [&] {
      check_all_taken(edits_);
      return std::move(builder_).finish();
    });
    for (const Json& entry : inputs) about_input(entry, [&] { place_input(graph, entry); });
    const Json* order = document.find("tensor_order");
    if (order == nullptr) return graph;
    return reading(path_, *order, "\"tensor_order\"",
                   [&] { return renumbered(std::move(graph), ids_of(*order)); });
  }

 private:
  template <class Body>
  void about_input(const Json& entry, Body body) {
    reading(path_, entry, fmt::format("input '{}'", entry.key), body);
  }

  void read_head(const Json& document) {
    const int64_t version = document.at("ulpgate_graph").integer();
    if (version != graph_format_version) {
      throw InputError("this ulpgate reads version {} of the graph format, got version {}",
                       graph_format_version, version);
    }
    document.allow_only(
        {"ulpgate_graph", "about", "type", "inputs", "ops", "outputs", "tensor_order", "$schema"});
    if (const Json* type = document.find("type")) graph_dtype_ = parse_dtype(type->string());
    graph_dtype_ = edits_.dtype.value_or(graph_dtype_);
    if (document.at("inputs").members().empty()) throw InputError("\"inputs\" is empty");
    const size_t nodes = document.at("ops").items().size();
    if (nodes < 1 || nodes > max_nodes) {
      throw InputError("a graph has 1 to {} ops, got {}", max_nodes, nodes);
    }
  }

  TensorId id_of(const std::string& name) const {
    const auto found = ids_.find(name);
    if (found == ids_.end()) {
      throw InputError("'{}' is neither an input nor the result of an earlier op", name);
    }
    return found->second;
  }

  std::vector<TensorId> ids_of(const Json& names) const {
    std::vector<TensorId> ids;
    for (const Json& name : names.items()) ids.push_back(id_of(name.string()));
    return ids;
  }

  std::optional<DType> own_dtype(const std::string& name, const Json& entry) {
    const Json* type = entry.find("type");
    if (const auto edited = take(edits_.tensor_dtypes, name)) return edited;
    return type != nullptr ? std::optional(parse_dtype(type->string())) : std::nullopt;
  }

  void add_input(const Json& entry) {
    entry.allow_only({"shape", "type", "layout", "strides", "fill", "file", "stored_in", "about"});
    const auto edit = take(edits_.input_shapes, entry.key);
    const Dims dims = edit && edit->dims ? *edit->dims : dims_from(entry.at("shape"));
    const TensorId id = builder_.add_input(
        checked_name(entry.key), own_dtype(entry.key, entry).value_or(graph_dtype_), dims);
    ids_[entry.key] = id;
    Tensor& tensor = builder_.tensor(id);
    const bool keeps_tag = edit && edit->layout.empty() && entry.find("strides") == nullptr;
    tensor.layout = edit && !keeps_tag ? edit->layout_for(dims) : layout_from(entry, dims);
    if (const Json* fill = entry.find("fill")) tensor.fill = fill->string();
    if (const Json* file = entry.find("file")) {
      tensor.file = std::filesystem::path(path_).parent_path() / file->string();
    }
  }

  void add_node(const std::string& name, const Json& entry) {
    entry.allow_only(
        {"name", "op", "inputs", "attrs", "dst", "type", "layout", "strides", "outputs", "about"});
    NodeRequest request{name, lowercase(entry.at("op").string())};
    for (const Json& port : entry.at("inputs").members()) {
      request.inputs.push_back({port.key, id_of(port.string())});
    }
    if (const Json* attrs = entry.find("attrs")) {
      for (const Json& attr : attrs->members()) request.attrs.values[attr.key] = attr.plain_text();
    }
    if (!edits_.fpmath.empty() && has_attr(request.op, "fpmath")) {
      request.attrs.values["fpmath"] = edits_.fpmath;
    }
    for (const auto& [key, value] : take(edits_.node_attrs, name).value_or(Attrs()).values) {
      request.attrs.values[key] = value;
    }

    const Json* dst = entry.find("dst");
    const std::string& dst_name = dst != nullptr ? checked_name(dst->string()) : name;
    const std::optional<DType> dst_dtype = own_dtype(dst_name, entry);
    request.outputs.push_back({"dst", dst_name, dst_dtype});
    std::unordered_map<std::string, const Json*> entries{{"dst", &entry}};
    if (const Json* outputs = entry.find("outputs")) {
      for (const Json& output : outputs->members()) {
        output.allow_only({"name", "type", "layout", "strides"});
        const std::string& output_name = checked_name(output.at("name").string());
        request.outputs.push_back({output.key, output_name, own_dtype(output_name, output)});
        entries[output.key] = &output;
      }
    }

    for (const Port& port : builder_.add_node(std::move(request)).outputs) {
      Tensor& tensor = builder_.tensor(port.tensor);
      ids_[tensor.name] = port.tensor;
      tensor.layout = layout_from(*entries.at(port.role), tensor.dims);
      if (port.role == "dst" && !dst_dtype && info(tensor.dtype).is_float) {
        tensor.dtype = graph_dtype_;
      }
    }
  }

  void mark_outputs(const Json& names) {
    for (const TensorId id : ids_of(names)) {
      Tensor& tensor = builder_.tensor(id);
      if (tensor.kind == TensorKind::input) {
        throw InputError("expected the result of an op, got the input '{}'", tensor.name);
      }
      tensor.kind = TensorKind::output;
    }
  }

  void place_input(Graph& graph, const Json& entry) {
    const Json* stored_in = entry.find("stored_in");
    if (stored_in == nullptr) return;
    Tensor& input = graph.tensors[id_of(entry.key)];
    input.stored_in = id_of(stored_in->string());
    const Tensor& output = graph.tensors[*input.stored_in];
    if (output.kind != TensorKind::output || output.dims != input.dims ||
        output.layout != input.layout || info(output.dtype).bits != info(input.dtype).bits) {
      throw InputError(
          "\"stored_in\": expected an output with this input's shape, layout and element size, "
          "got '{}'",
          output.name);
    }
    if (!overwriting_.insert(*input.stored_in).second) {
      throw InputError("\"stored_in\": '{}' holds another input already", output.name);
    }
  }

  std::string path_;
  GraphEdits edits_;
  DType graph_dtype_ = DType::f32;
  GraphBuilder builder_;
  std::unordered_map<std::string, TensorId> ids_;
  std::unordered_set<TensorId> overwriting_;
};

}  // namespace

Graph load_graph_file(const std::string& path) {
  return load_graph_file(path, read_json_file(path), {});
}

Graph load_graph_file(const std::string& path, const Json& document, GraphEdits edits) {
  return Reader(path, std::move(edits)).read(document);
}

}  // namespace ulpgate
