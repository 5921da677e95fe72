#include "reference/graph_builder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/error.hpp"
#include "core/text.hpp"
#include "reference/op.hpp"

namespace ulpgate {
namespace {

// The roles of a signature without their marks, with "src*" spelled out `count` times.
std::vector<std::string> spell_roles(std::span<const std::string_view> marked, size_t count) {
  std::vector<std::string> roles;
  for (const std::string_view role : marked) {
    const std::string_view bare = role.substr(0, role.find_first_of("?*"));
    if (!role.ends_with('*')) roles.emplace_back(bare);
    for (size_t i = 0; role.ends_with('*') && i < std::max<size_t>(count, 1); ++i) {
      roles.push_back(fmt::format("{}{}", bare, i));
    }
  }
  return roles;
}

// Checks the roles of `ports`, and puts them into the signature's order.
template <class AnyPort>
void arrange(std::vector<AnyPort>& ports, std::span<const std::string_view> marked,
             std::string_view side) {
  const std::vector<std::string> roles = spell_roles(marked, ports.size());
  std::vector<AnyPort> arranged;
  for (const AnyPort& port : ports) {
    if (std::find(roles.begin(), roles.end(), port.role) == roles.end()) {
      throw InputError("unknown {} '{}'; expected {}", side, port.role, join(roles, ", "));
    }
  }
  for (size_t i = 0; i < roles.size(); ++i) {
    const auto has_role = [&](const AnyPort& port) { return port.role == roles[i]; };
    const auto count = std::count_if(ports.begin(), ports.end(), has_role);
    const bool is_optional = i < marked.size() && marked[i].ends_with('?');
    if (count > 1) throw InputError("{} '{}' is given twice", side, roles[i]);
    if (count == 0 && !is_optional) throw InputError("{} '{}' is missing", side, roles[i]);
    if (count == 1) arranged.push_back(*std::find_if(ports.begin(), ports.end(), has_role));
  }
  ports = std::move(arranged);
}

// The one spelling of an attribute's value that backends see.
std::string canonical(const AttrSpec& spec, const Attrs& attrs, size_t rank) {
  using Type = AttrSpec::Type;
  if (spec.type == Type::flag) return attrs.flag(spec.key) ? "true" : "false";
  if (spec.type == Type::integer) return std::to_string(attrs.integer(spec.key));
  if (spec.type == Type::axis) return std::to_string(normalize_axis(attrs.integer(spec.key), rank));
  if (spec.type == Type::real) {
    const auto value = static_cast<float>(attrs.real(spec.key));
    if (std::isnan(value)) throw InputError("attribute '{}' is not a number", spec.key);
    return fmt::format("{}", value);
  }
  if (spec.type == Type::word) {
    std::string word = lowercase(attrs.text(spec.key));
    if (std::find(spec.words.begin(), spec.words.end(), word) != spec.words.end()) return word;
    throw InputError("unknown {} '{}'; expected one of {}", spec.key, attrs.text(spec.key),
                     join(std::vector<std::string>(spec.words.begin(), spec.words.end()), ", "));
  }
  Dims numbers = attrs.integers(spec.key);
  if (spec.type == Type::axes) {
    for (int64_t& axis : numbers) axis = normalize_axis(axis, rank);
    if (std::popcount(axis_set(numbers)) != std::ssize(numbers)) {
      throw InputError("attribute '{}' names an axis twice", spec.key);
    }
  }
  return join(numbers, ",");
}

void complete_attrs(const Graph& graph, Node& node, const Op& op) {
  const std::vector<AttrSpec>& specs = op.signature().attrs;
  for (const auto& [key, value] : node.attrs.values) {
    if (!std::ranges::contains(specs, key, &AttrSpec::key)) {
      std::vector<std::string> keys;
      for (const AttrSpec& spec : specs) keys.emplace_back(spec.key);
      throw InputError("unknown attribute '{}'; {} has {}", key, node.op,
                       keys.empty() ? "none" : join(keys, ", "));
    }
  }
  op.complete(graph, node);
  const size_t rank = graph.tensors[node.inputs.front().tensor].dims.size();
  for (const AttrSpec& spec : specs) {
    if (spec.fallback != nullptr) node.attrs.values.emplace(spec.key, spec.fallback);
    std::string value = canonical(spec, node.attrs, rank);
    node.attrs.values.find(spec.key)->second = std::move(value);
  }
}

}  // namespace

TensorId GraphBuilder::add_tensor(const std::string& name, DType dtype, const Dims& dims,
                                  std::string_view tag, TensorKind kind) {
  check_dims(dims);
  if (!tensor_names_.insert(name).second) throw InputError("two tensors are named '{}'", name);
  graph_.tensors.push_back({name, dtype, dims, parse_layout(tag, dims), kind});
  return graph_.tensors.size() - 1;
}

TensorId GraphBuilder::add_input(const std::string& name, DType dtype, const Dims& dims,
                                 std::string_view tag) {
  return add_tensor(name, dtype, dims, tag, TensorKind::input);
}

const Node& GraphBuilder::add_node(NodeRequest request) {
  if (graph_.nodes.size() >= max_nodes) throw InputError("a graph has at most {} nodes", max_nodes);
  Node node{
      request.name, lowercase(request.op), std::move(request.attrs), std::move(request.inputs), {}};
  try {
    const Op& op = op_of(node);
    if (node.inputs.size() > max_node_inputs) {
      throw InputError("a node has at most {} inputs", max_node_inputs);
    }
    arrange(node.inputs, op.signature().inputs, "input");
    arrange(request.outputs, op.signature().outputs, "output");
    complete_attrs(graph_, node, op);
    for (const OutputRequest& output : request.outputs) {
      const TensorType type = op.infer(graph_, node, output.role);
      if (output.dtype == DType::boolean && type.dtype != DType::boolean) {
        throw Unsupported("ulpgate has no conversion of numbers to bool");
      }
      const TensorId id = add_tensor(output.name, output.dtype.value_or(type.dtype), type.dims,
                                     output.tag, TensorKind::inner);
      node.outputs.push_back({output.role, id});
    }
  } catch (const InputError& error) {
    if (node.name == node.op) throw InputError("{}: {}", node.op, error.what());
    throw InputError("node '{}' ({}): {}", node.name, node.op, error.what());
  }
  return graph_.nodes.emplace_back(std::move(node));
}

Graph GraphBuilder::finish() && {
  if (graph_.nodes.empty()) throw InputError("the graph has no ops");
  const auto consumers = consumers_of(graph_);
  for (const TensorId id : graph_.of_kind(TensorKind::inner)) {
    if (consumers[id].empty()) graph_.tensors[id].kind = TensorKind::output;
  }
  return std::move(graph_);
}

}  // namespace ulpgate
