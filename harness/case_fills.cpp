// Which fills a case gets by default.
#include <algorithm>

#include "harness/case.hpp"
#include "harness/fill/catalog.hpp"
#include "harness/fill/steer.hpp"
#include "reference/anatomy.hpp"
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

// Those for graphs that give this one other values than `balanced` does, and then the steered ones.
std::vector<std::string> graph_fills(const Graph& graph) {
  const Contract contract;
  Case test{.graph = graph, .fill = {"balanced"}};
  const Filler balanced(test, contract, 0);
  std::vector<std::string> fills{test.fill.name};
  for (const char* name :
       {"near-overflow", "saturating", "sparse-weights", "positive-weights", "outliers"}) {
    test.fill.name = name;
    if (!Filler(test, contract, 0).is_like(balanced)) fills.emplace_back(name);
  }
  for (const Spec& fill : steered_fills(graph)) fills.push_back(fill.text());
  fills.emplace_back(nodes_fill);
  return fills;
}

std::vector<std::string> fills_of_values(const Graph& graph) {
  const Anatomy anatomy(graph);
  const Node& node = anatomy.lead;
  if (anatomy.has_direct_limits) {
    std::vector<std::string> own = op_of(node).standard_fills(graph, node);
    // A general fill passes through whatever moves the operands of a pointwise op.
    const auto is_general = [](const std::string& fill) {
      return find_general_fill(Spec::parse(fill).name) != nullptr;
    };
    if (reads_inputs(graph, node) || (is_pointwise(node) && std::ranges::all_of(own, is_general)))
      return own;
  }
  return graph_fills(graph);
}

std::vector<std::string> standard_fills(const Graph& graph) {
  const bool is_all_given = std::ranges::all_of(graph.tensors, [](const Tensor& tensor) {
    return tensor.kind != TensorKind::input || tensor.has_own_values();
  });
  if (is_all_given || has_empty_tensor(graph)) return {"balanced"};
  std::vector<std::string> fills = fills_of_values(graph);
  fills.emplace_back(repeat_fill);
  return fills;
}

// `requirement`, for those outputs that `fill` gives a careful kernel a chance to get right.
void add_fair_part(const Requirement& requirement, const Graph& graph, DefaultFill& fill) {
  const Node& node = Anatomy(graph).lead;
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
    if (is_series(fill.fill)) continue;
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
