#include "harness/case.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/error.hpp"
#include "harness/files/tensor_file.hpp"
#include "harness/fill/catalog.hpp"
#include "harness/fill/targets.hpp"
#include "harness/judge/direct.hpp"
#include "reference/coding.hpp"
#include "reference/empty.hpp"
#include "reference/pointwise.hpp"

namespace ulpgate {
namespace {

constexpr std::array<std::string_view, 5> property_names{
    "exact", "position-invariant", "batch-invariant", "thread-invariant", "deterministic"};

// The node whose op decides the standard fills: the first that computes anything, or else the
// first.
const Node& leading_node(const Graph& graph) {
  const auto found = std::ranges::find_if_not(
      graph.nodes, [&](const Node& node) { return only_presents(graph, node); });
  return found == graph.nodes.end() ? graph.nodes.front() : *found;
}

// Whether a fill can reach the node's operands: as they are, or through their codes.
bool reads_inputs(const Graph& graph, const Node& node) {
  return std::ranges::all_of(node.inputs, [&](const Port& port) {
    const Coding coding = coding_of(graph, node, port.role);
    const bool is_reached = coding.scale || coding.zero_point || has_parameters(node);
    return graph.tensors[is_reached ? coding.codes : port.tensor].kind == TensorKind::input;
  });
}

std::vector<std::string> standard_fills(const Graph& graph) {
  const bool is_all_given = std::ranges::all_of(graph.tensors, [](const Tensor& tensor) {
    return tensor.kind != TensorKind::input || tensor.has_own_values();
  });
  if (is_all_given || has_empty_tensor(graph)) return {"balanced"};
  const Node& node = leading_node(graph);
  if (has_direct_limits(graph)) {
    std::vector<std::string> own = op_of(node).standard_fills(graph, node);
    // A general fill passes through whatever moves the operands of a pointwise op.
    const auto is_general = [](const std::string& fill) {
      return find_general_fill(Spec::parse(fill).name) != nullptr;
    };
    if (reads_inputs(graph, node) || (is_pointwise(node) && std::ranges::all_of(own, is_general)))
      return own;
  }
  std::vector<std::string> fills{"balanced", "near-overflow", std::string(nodes_fill)};
  if (Targets(graph).can_saturate()) fills.emplace(fills.begin() + 2, "saturating");
  return fills;
}

bool owns_fill(const Op& op, std::string_view name) {
  return std::ranges::any_of(op.signature().fills,
                             [&](const OwnFill& fill) { return fill.name == name; });
}

void check_fill(const Spec& spec, const Graph& graph, bool may_name_tensors) {
  const GeneralFill* general = find_general_fill(spec.name);
  const auto owns = [&](const Op* op) { return owns_fill(*op, spec.name); };
  if (general == nullptr && std::ranges::none_of(all_ops(), owns)) {
    std::vector<std::string> names;
    for (const FillHelp& fill : list_fills(leading_node(graph).op)) names.push_back(fill.name);
    throw InputError("unknown fill '{}'; expected one of {}", spec.name, join(names, ", "));
  }
  if (general == nullptr &&
      std::ranges::none_of(graph.nodes, [&](const Node& node) { return owns(&op_of(node)); })) {
    throw Unsupported("the fill {} is made for another op", spec.name);
  }
  if (spec.settings.empty()) return;
  std::vector<std::string> keys;
  if (general != nullptr) keys.assign(general->keys.begin(), general->keys.end());
  for (const TensorId id : graph.of_kind(TensorKind::input)) {
    if (may_name_tensors && spec.name == "constant")
      keys.push_back(lowercase(graph.tensors[id].name));
  }
  try {
    for (const auto& [key, value] : spec.settings) {
      if (std::ranges::find(keys, key) == keys.end()) {
        throw InputError("unknown setting '{}'; it takes {}", key,
                         keys.empty() ? "none" : join(keys, ", "));
      }
      if (!std::isfinite(parse_real(value)) && spec.name != "constant")
        throw InputError("{} must be finite", key);
    }
    general_pattern(spec, DType::f32);
  } catch (const InputError& error) {
    throw InputError("fill {}: {}", spec.name, error.what());
  }
}

void check_input(const Tensor& tensor, const Graph& graph) {
  if (!tensor.file.empty()) {
    check_tensor_file(tensor.file, tensor.dims);
  } else if (!tensor.fill.empty()) {
    const Spec spec = Spec::parse(tensor.fill);
    if (find_general_fill(spec.name) == nullptr) {
      throw InputError("input '{}': '{}' is not one of the general fills", tensor.name, spec.name);
    }
    check_fill(spec, graph, false);
  }
  if (!tensor.stored_in) return;
  const Tensor& output = graph.tensors[*tensor.stored_in];
  if (output.kind != TensorKind::output || output.bytes() != tensor.bytes()) {
    throw InputError("input '{}' can only be stored in an output of its own size", tensor.name);
  }
}

void check_requirement(const Requirement& requirement, const Graph& graph) {
  if (requirement.output.empty()) return;
  std::vector<std::string> names;
  for (const TensorId id : graph.of_kind(TensorKind::output))
    names.push_back(lowercase(graph.tensors[id].name));
  if (std::ranges::find(names, requirement.output) == names.end()) {
    throw InputError("--require={}: the case's outputs are {}", requirement.text(),
                     join(names, ", "));
  }
}

// `requirement`, for those outputs that `fill` gives a careful kernel a chance to get right.
void add_fair_part(const Requirement& requirement, const Graph& graph, DefaultFill& fill) {
  const Node& node = leading_node(graph);
  const auto is_unfair = [&](TensorId id) {
    return std::ranges::any_of(node.outputs, [&](const Port& port) {
      return port.tensor == id && !op_of(node).can_be_exact(port.role, fill.fill.name);
    });
  };
  const std::vector<TensorId> outputs = graph.of_kind(TensorKind::output);
  const auto is_meant = [&](TensorId id) {
    return requirement.output.empty() || requirement.output == lowercase(graph.tensors[id].name);
  };
  const bool is_fair =
      requirement.property != Property::exact || fill.fill.name == "balanced" ||
      std::ranges::none_of(outputs, [&](TensorId id) { return is_meant(id) && is_unfair(id); });
  if (is_fair) return fill.required.push_back(requirement);
  for (const TensorId id : outputs) {
    if (is_meant(id) && !is_unfair(id))
      fill.required.push_back({Property::exact, lowercase(graph.tensors[id].name)});
  }
}

}  // namespace

std::string_view to_string(Property property) {
  return property_names.at(static_cast<size_t>(property));
}

Requirement Requirement::parse(std::string_view text) {
  const std::string lower = lowercase(text);
  const size_t colon = std::min(lower.find(':'), lower.size());
  const auto* name = std::ranges::find(property_names, lower.substr(0, colon));
  if (name == property_names.end() || (colon < lower.size() && name != property_names.begin())) {
    throw InputError(
        "unknown property '{}'; expected {} or exact:OUTPUT", text,
        join(std::vector<std::string>(property_names.begin(), property_names.end()), ", "));
  }
  return {static_cast<Property>(name - property_names.begin()),
          lower.substr(std::min(colon + 1, lower.size()))};
}

std::string Requirement::text() const {
  return fmt::format("{}{}{}", to_string(property), output.empty() ? "" : ":", output);
}

std::vector<DefaultFill> default_fills(const Graph& graph,
                                       const std::vector<Requirement>& required) {
  std::vector<DefaultFill> fills;
  for (const std::string& text : standard_fills(graph)) {
    DefaultFill& fill = fills.emplace_back(DefaultFill{Spec::parse(text)});
    if (fill.fill.name == nodes_fill) continue;
    for (const Requirement& requirement : required) add_fair_part(requirement, graph, fill);
  }
  return fills;
}

void check_case(const Case& test) {
  Contract contract;
  contract.apply(test.contract);
  check_functions(contract);
  for (const Requirement& requirement : test.required) check_requirement(requirement, test.graph);
  if (test.fill.name == nodes_fill && !test.required.empty())
    throw Unsupported("the fill nodes tests no property");
  for (const Tensor& tensor : test.graph.tensors) check_input(tensor, test.graph);
  check_fill(test.fill, test.graph, true);
}

// Only the inputs and outputs are sure to be held at once.
void check_memory(const Graph& graph) {
  static const double installed =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  double held = 0;
  double largest_inner = 0;
  for (const Tensor& tensor : graph.tensors) {
    const auto bytes = static_cast<double>(tensor.bytes());
    if (tensor.kind != TensorKind::inner) held += bytes;
    largest_inner = std::max(largest_inner, tensor.kind == TensorKind::inner ? bytes : 0);
  }
  // A deep graph has each inner tensor in fp64 and in the replay too.
  if (graph.nodes.size() > 1 && !has_direct_limits(graph)) held += 4 * largest_inner;
  if (held > installed) {
    throw InputError(
        "the case is too large for memory: its tensors take {:.1f} GiB, and this machine has "
        "{:.1f} GiB",
        held / 0x1p30, installed / 0x1p30);
  }
}

std::vector<FillHelp> list_fills(std::string_view op) {
  std::vector<FillHelp> fills;
  for (const GeneralFill& fill : general_fills())
    fills.push_back({std::string(fill.name), std::string(fill.summary)});
  if (op.empty()) return fills;
  for (const OwnFill& fill : find_op(op).signature().fills)
    fills.push_back({std::string(fill.name), std::string(fill.summary)});
  return fills;
}

}  // namespace ulpgate
