#include "harness/judge/direct.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "harness/judge/keeper.hpp"
#include "harness/judge/tally.hpp"
#include "reference/coding.hpp"
#include "reference/empty.hpp"
#include "reference/pointwise.hpp"

namespace ulpgate {
namespace {

// Worst-case bounds grow with each node, so past this many a replay judges better. A driver's 32
// post-ops may stand between conversions.
constexpr size_t max_epilogue = 36;

bool is_read_as_codes(const Graph& graph, TensorId id) {
  return std::ranges::all_of(graph.nodes, [&](const Node& node) {
    return std::ranges::all_of(node.inputs, [&](const Port& port) {
      return port.tensor != id || op_of(node).takes_codes(port.role);
    });
  });
}

// Computes what the nodes before the head hand to it.
std::vector<Doubt> present_operands(Context context, size_t head, Values& values,
                                    std::vector<View>& views) {
  const Graph& graph = context.graph;
  std::vector<Doubt> doubts(graph.tensors.size());
  for (const Node& node : std::span(graph.nodes).first(head)) {
    const Tensor& dst = graph.dst(node);
    const bool decodes = op_of(node).decodes();
    const DType held = decodes && info(dst.dtype).is_float ? DType::f32 : dst.dtype;
    values[node.dst()] = std::make_shared<TensorData>(dst, held);
    views[node.dst()] = values[node.dst()]->view();
    if (dst.count() == 0) continue;
    if (decodes) {
      doubts[node.dst()] = op_of(node).decode(context, node);
    } else {
      evaluate_into_views(context, node);
    }
  }
  return doubts;
}

std::map<TensorId, Tally> tallies_of(const Graph& graph, const Contract& contract,
                                     const Values& values) {
  const Node& head = graph.nodes[head_of(graph)];
  std::map<TensorId, Tally> tallies;
  for (const TensorId id : graph.of_kind(TensorKind::output)) {
    const bool every_bit = id == head.dst() && op_of(head).is_exact(graph, head);
    const Tensor& tensor = graph.tensors[id];
    tallies.try_emplace(id, tensor, values[id]->view(),
                        StoreRule(contract, tensor.dtype, every_bit));
  }
  return tallies;
}

}  // namespace

size_t head_of(const Graph& graph) {
  const auto head = std::ranges::find_if_not(graph.nodes, [&](const Node& node) {
    return only_presents(graph, node) &&
           (!op_of(node).decodes() || is_read_as_codes(graph, node.dst()));
  });
  return head - graph.nodes.begin();
}

bool has_direct_limits(const Graph& graph) {
  const std::span nodes = std::span(graph.nodes).subspan(head_of(graph));
  const Node& head = nodes.front();
  const Dims& dims = graph.dst(nodes.back()).dims;
  const auto reads_statistics = [&](const Port& input) {
    return std::any_of(head.outputs.begin() + 1, head.outputs.end(),
                       [&](const Port& output) { return output.tensor == input.tensor; });
  };
  // An operand may be decoded in its own, smaller shape.
  const auto has_shape = [&](const Node& node) {
    const Tensor& dst = graph.dst(node);
    const auto fits = [](int64_t own, int64_t whole) { return own == whole || own == 1; };
    return dst.dims == dims ||
           (op_of(node).decodes() && dst.kind == TensorKind::inner &&
            dst.dims.size() <= dims.size() &&
            std::equal(dst.dims.rbegin(), dst.dims.rend(), dims.rbegin(), fits));
  };
  return nodes.size() <= max_epilogue + 1 && std::ranges::all_of(nodes, has_shape) &&
         std::all_of(nodes.begin() + 1, nodes.end(), [&](const Node& node) {
           return is_pointwise(node) && std::ranges::none_of(node.inputs, reads_statistics);
         });
}

void evaluate_directly(const Graph& graph, const Contract& contract, std::string_view fill,
                       Values& values, const std::function<Sink*(TensorId)>& sink_of) {
  const size_t head_index = head_of(graph);
  const Node& head = graph.nodes[head_index];
  std::vector<View> views = views_of(values);
  Context context{graph, contract, views, ErrorModel::worst_case, fill};
  const std::vector<Doubt> doubts = present_operands(context, head_index, values, views);
  context.doubts = doubts;

  Discard discard;
  const auto sink_or_discard = [&](TensorId id) {
    return graph.tensors[id].kind == TensorKind::output ? sink_of(id) : &discard;
  };
  const bool has_source = !is_pointwise(head);
  std::vector<const Node*> pointwise;
  for (const Node& node : std::span(graph.nodes).subspan(head_index + (has_source ? 1 : 0)))
    pointwise.push_back(&node);
  std::optional<Epilogue> epilogue;
  if (!pointwise.empty()) {
    epilogue.emplace(context, has_source ? std::optional(head.dst()) : std::nullopt, pointwise);
    for (const Node* node : pointwise) epilogue->tap(node->dst(), sink_or_discard(node->dst()));
  }
  if (!has_source) return epilogue->run();

  std::vector<Sink*> sinks;
  for (const Port& port : head.outputs) sinks.push_back(sink_or_discard(port.tensor));
  if (epilogue) epilogue->tap(head.dst(), std::exchange(sinks.front(), &*epilogue));
  evaluate_node(context, head, sinks);
}

std::vector<OutputResult> judge_directly(const Graph& graph, const Contract& contract,
                                         std::string_view fill, Values values) {
  std::map<TensorId, Tally> tallies = tallies_of(graph, contract, values);
  evaluate_directly(graph, contract, fill, values, [&](TensorId id) { return &tallies.at(id); });

  // The graph's last result is the one that people look for first.
  std::vector<OutputResult> results;
  for (const auto& [id, tally] : tallies) {
    results.insert(id == graph.nodes.back().dst() ? results.begin() : results.end(),
                   tally.result());
  }
  return results;
}

bool fits_directly(const Graph& graph, const Contract& contract, std::string_view fill,
                   Values values) {
  std::map<TensorId, Tally> tallies = tallies_of(graph, contract, values);
  const EarlyExit exit;
  for (auto& [id, tally] : tallies) tally.exit_at_first_wrong(exit);
  evaluate_directly(graph, contract, fill, values, [&](TensorId id) { return &tallies.at(id); });
  return !exit.is_requested();
}

}  // namespace ulpgate
