#include "harness/fill/steer.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "core/error.hpp"
#include "harness/fill/catalog.hpp"
#include "harness/run/graph_digest.hpp"
#include "harness/run/part.hpp"
#include "reference/empty.hpp"
#include "reference/op.hpp"

namespace ulpgate {
namespace {

// The tensors that a fill can set, and how.
struct Routes {
  std::vector<bool> can_set;        // By TensorId
  std::vector<Steering> steerings;  // By TensorId: what the way to it does to the values
  std::vector<std::optional<Preimage>> preimages;  // By node

  explicit Routes(const Graph& graph)
      : can_set(graph.tensors.size()), steerings(graph.tensors.size()) {
    if (has_empty_tensor(graph)) return;
    for (const TensorId id : graph.of_kind(TensorKind::input))
      can_set[id] = !graph.tensors[id].has_own_values() && is_wide_float(graph.tensors[id].dtype);
    for (const Node& node : graph.nodes) {
      const Reach reach{graph, node,
                        [&](std::string_view role) { return can_set_input(node, role); }};
      const auto& preimage = preimages.emplace_back(
          is_wide_float(graph.dst(node).dtype) ? op_of(node).preimage(reach) : std::nullopt);
      if (!preimage) continue;
      can_set[node.dst()] = true;
      Steering& way = steerings[node.dst()] = {.distinct_rows = preimage->distinct_rows,
                                               .is_exact = preimage->is_exact};
      for (const Port& port : node.inputs) {
        way.distinct_rows = std::min(way.distinct_rows, steerings[port.tensor].distinct_rows);
        way.is_exact &= steerings[port.tensor].is_exact;
      }
    }
  }

  bool can_set_input(const Node& node, std::string_view role) const {
    const std::optional<TensorId> id = node.input(role);
    return id && can_set[*id];
  }

  bool reaches(const Node& node) const {
    const std::string_view weights = op_of(node).traits().weights;
    return can_set[node.inputs.front().tensor] && (weights.empty() || can_set_input(node, weights));
  }
};

bool owns(const Node& node, std::string_view fill) {
  return std::ranges::contains(op_of(node).signature().fills, fill, &OwnFill::name);
}

// A name that a fill's settings cannot hold gives way to the node's number.
std::string label_of(const Graph& graph, size_t index) {
  const std::string& name = graph.nodes[index].name;
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_';
  };
  const bool fits = !name.empty() && std::ranges::all_of(name, is_plain);
  return fits ? name : fmt::format("@{}", index);
}

const std::string& own_fill_of(const Spec& fill) {
  const std::string* name = fill.find("fill");
  if (name == nullptr)
    throw InputError("the fill steered needs an op's own fill, as in steered:fill=near-eps");
  return *name;
}

// With no node named, the first that the fill can reach.
size_t target_of(const Graph& graph, const Routes& routes, const Spec& fill) {
  const std::string own = lowercase(own_fill_of(fill));
  const std::string* label = fill.find("node");
  bool is_known = false;
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    const Node& node = graph.nodes[index];
    if ((label != nullptr && *label != label_of(graph, index)) || !owns(node, own)) continue;
    if (routes.reaches(node)) return index;
    is_known = true;
  }
  if (is_known)
    throw Unsupported("no choice of the graph's free inputs brings the fill {} to its node", own);
  if (label == nullptr) throw Unsupported("no op of the graph has a fill {}", own);
  throw InputError("fill steered: the graph has no node '{}' whose op has a fill '{}'", *label,
                   own);
}

}  // namespace

// Of nodes that are alike, the first and the last stand for all.
std::vector<Spec> steered_fills(const Graph& graph) {
  constexpr size_t most_nodes = 16;
  const Routes routes(graph);
  const auto is_steered = [](const OwnFill& fill) {
    return fill.steered != OwnFill::Steered::never;
  };
  std::map<uint64_t, std::pair<size_t, size_t>> ends;
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    const Node& node = graph.nodes[index];
    if (!routes.reaches(node) || std::ranges::none_of(op_of(node).signature().fills, is_steered))
      continue;
    const uint64_t digest = nameless_digest_of(Part(graph, std::span(&index, 1)).graph);
    ends.try_emplace(digest, index, index).first->second.second = index;
  }
  std::set<size_t> chosen;
  for (const auto& [digest, pair] : ends) chosen.insert({pair.first, pair.second});
  if (chosen.size() > most_nodes) chosen.erase(std::next(chosen.begin(), most_nodes), chosen.end());

  std::vector<Spec> fills;
  for (const size_t index : chosen) {
    const Graph alone = Part(graph, std::span(&index, 1)).graph;
    const Op& op = op_of(alone.nodes.front());
    const std::vector<std::string> standard = op.standard_fills(alone, alone.nodes.front());
    for (const OwnFill& own : op.signature().fills) {
      const bool is_standard = std::ranges::contains(standard, own.name);
      if (own.steered != OwnFill::Steered::always && !(is_steered(own) && is_standard)) continue;
      fills.push_back({std::string(steered_fill),
                       {{"fill", std::string(own.name)}, {"node", label_of(graph, index)}}});
    }
  }
  return fills;
}

void check_steering(const Graph& graph, const Spec& fill) { target_of(graph, Routes(graph), fill); }

void steer(const Case& test, const Contract& contract, int64_t draw, const Graph& taken,
           MemoryNeeds needs, Inputs& inputs) {
  const Graph& graph = test.graph;
  const Routes routes(graph);
  const size_t target = target_of(graph, routes, test.fill);
  Values wanted(graph.tensors.size());
  const auto claim = [&](TensorId id) -> std::optional<View> {
    if (!routes.can_set[id] || wanted[id]) return std::nullopt;
    const Tensor& tensor = taken.tensors[id];
    wanted[id] = tensor.kind == TensorKind::input
                     ? std::make_shared<TensorData>(tensor, needs)
                     : std::make_shared<TensorData>(tensor, tensor.dtype);
    set_all(wanted[id]->view(), 0);
    return wanted[id]->view();
  };

  {
    const Part part(graph, std::span(&target, 1));
    const Case alone{
        .graph = part.graph, .fill = {lowercase(own_fill_of(test.fill))}, .seed = test.seed};
    Steering steering = routes.steerings[part.origins.front()];
    steering.elements = graph.element_total();
    steering.has_f16 = has_f16(graph);
    const Inputs own = Filler(alone, contract, draw, steering).fill(alone.graph, {});
    for (const TensorId id : alone.graph.of_kind(TensorKind::input)) {
      if (const auto view = claim(part.origins[id])) copy(own.values[id]->view(), *view);
    }
    inputs.is_random = own.is_random;
    inputs.draws_wanted = own.must_draw_all ? own.draws_wanted : 1;
    inputs.must_draw_all = own.must_draw_all;
    inputs.notes = own.notes;
  }
  for (size_t index = target; index-- > 0;) {
    const Node& node = graph.nodes[index];
    if (!wanted[node.dst()]) continue;
    routes.preimages[index]->write(
        std::exchange(wanted[node.dst()], nullptr)->view(), [&](std::string_view role) {
          return node.input(role) ? claim(*node.input(role)) : std::nullopt;
        });
  }
  inputs.values = std::move(wanted);
}

}  // namespace ulpgate
