// Which fills a case gets by default.
#include <algorithm>

#include "harness/case.hpp"
#include "harness/fill/catalog.hpp"
#include "harness/fill/targets.hpp"
#include "harness/judge/direct.hpp"
#include "reference/coding.hpp"
#include "reference/empty.hpp"
#include "reference/pointwise.hpp"

namespace ulpgate {
namespace {

// Whether a fill can reach the node's operands: as they are, or through their codes.
bool reads_inputs(const Graph& graph, const Node& node) {
  return std::ranges::all_of(node.inputs, [&](const Port& port) {
    const Coding coding = coding_of(graph, node, port.role);
    const bool is_reached = coding.scale || coding.zero_point || scales_or_shifts(node);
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
