#include "core/graph.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/text.hpp"

namespace ulpgate {
namespace {

template <class Parse>
auto parse_attr(const Attrs& attrs, std::string_view key, Parse parse) {
  const std::string& text = attrs.text(key);
  try {
    return parse(text);
  } catch (const InputError& error) {
    throw InputError("attribute '{}': {}", key, error.what());
  }
}

std::optional<TensorId> find_port(const std::vector<Port>& ports, std::string_view role) {
  for (const Port& port : ports) {
    if (port.role == role) return port.tensor;
  }
  return std::nullopt;
}

}  // namespace

const std::string& Attrs::text(std::string_view key) const {
  const auto found = values.find(key);
  if (found == values.end()) throw InputError("attribute '{}' is missing", key);
  return found->second;
}

int64_t Attrs::integer(std::string_view key) const { return parse_attr(*this, key, parse_integer); }
double Attrs::real(std::string_view key) const { return parse_attr(*this, key, parse_real); }
bool Attrs::flag(std::string_view key) const { return parse_attr(*this, key, parse_bool); }

Dims Attrs::integers(std::string_view key) const {
  return parse_attr(*this, key, [](const std::string& list) {
    Dims numbers;
    if (list.empty()) return numbers;
    for (const std::string& piece : split(list, ',')) numbers.push_back(parse_integer(piece));
    return numbers;
  });
}

std::optional<TensorId> Node::input(std::string_view role) const { return find_port(inputs, role); }

std::optional<TensorId> Node::output(std::string_view role) const {
  return find_port(outputs, role);
}

const Tensor& Graph::input(const Node& node, std::string_view role) const {
  return tensors[node.input(role).value()];
}

std::optional<TensorId> Graph::find(std::string_view tensor_name) const {
  for (TensorId id = 0; id < tensors.size(); ++id) {
    if (tensors[id].name == tensor_name) return id;
  }
  return std::nullopt;
}

std::vector<TensorId> Graph::of_kind(TensorKind kind) const {
  std::vector<TensorId> ids;
  for (TensorId id = 0; id < tensors.size(); ++id) {
    if (tensors[id].kind == kind) ids.push_back(id);
  }
  return ids;
}

int64_t Graph::element_total() const {
  int64_t total = 0;
  for (const Tensor& tensor : tensors) total += tensor.count();
  return total;
}

bool decodes_widely(const Graph& graph, const Node& node) {
  const DType dtype = graph.dst(node).dtype;
  if (info(dtype).is_float) return !is_byte_float(dtype);
  return dtype == DType::s32 && !node.input("scale") &&
         std::ranges::none_of(node.inputs, [&](const Port& port) {
           return info(graph.tensors[port.tensor].dtype).is_float;
         });
}

std::vector<std::vector<size_t>> consumers_of(const Graph& graph) {
  std::vector<std::vector<size_t>> consumers(graph.tensors.size());
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    for (const Port& port : graph.nodes[index].inputs) consumers[port.tensor].push_back(index);
  }
  return consumers;
}

}  // namespace ulpgate
