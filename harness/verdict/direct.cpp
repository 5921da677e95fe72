#include "harness/verdict/direct.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <utility>

#include "harness/verdict/keeper.hpp"
#include "harness/verdict/rule.hpp"
#include "harness/verdict/tally.hpp"
#include "reference/anatomy.hpp"
#include "reference/empty.hpp"
#include "reference/pointwise.hpp"

namespace ulpgate {
namespace {

// Passes estimates on with bounds of at most a slice's allowance of noise.
class HeldToNoise : public Sink {
 public:
  explicit HeldToNoise(Sink& sink) : sink_(sink) {}

  void open(const Dims& order) override { sink_.open(order); }
  void take(int64_t first, int64_t count, Estimates estimates) override {
    StripOf<double> bounds;
    if (estimates.noise != nullptr) {
      simd_for(count, [&bounds, estimates](int64_t i) {
        const double bound = estimates.bound[i];
        const double noise = noise_before_store(estimates.value[i], estimates.noise[i]);
        bounds[i] = is_finite(bound) ? smaller(slice_allowance * noise, bound) : bound;
      });
      estimates.bound = bounds.data();
    }
    sink_.take(first, count, estimates);
  }

 private:
  Sink& sink_;
};

// Computes what the nodes before the head hand to it.
std::vector<Doubt> present_operands(Context context, size_t head, Values& values,
                                    std::vector<View>& views) {
  const Graph& graph = context.graph;
  std::vector<Doubt> doubts(graph.tensors.size());
  for (const Node& node : std::span(graph.nodes).first(head)) {
    const Tensor& dst = graph.dst(node);
    const bool decodes = op_of(node).traits().decodes;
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
  const Node& head = Anatomy(graph).head;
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

void evaluate_directly(const Graph& graph, const Terms& terms, Values& values,
                       const std::function<Sink*(TensorId)>& sink_of) {
  const size_t head_index = Anatomy(graph).head_index;
  const Node& head = graph.nodes[head_index];
  std::vector<View> views = views_of(values);
  Context context{graph, terms.contract, views};
  const std::vector<Doubt> doubts = present_operands(context, head_index, values, views);
  context.doubts = doubts;

  Discard discard;
  std::deque<HeldToNoise> held;
  const auto sink_or_discard = [&](TensorId id) -> Sink* {
    if (graph.tensors[id].kind != TensorKind::output) return &discard;
    return terms.is_by_noise ? &held.emplace_back(*sink_of(id)) : sink_of(id);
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

std::vector<OutputResult> judge_directly(const Graph& graph, const Terms& terms, Values values) {
  std::map<TensorId, Tally> tallies = tallies_of(graph, terms.contract, values);
  evaluate_directly(graph, terms, values, [&](TensorId id) { return &tallies.at(id); });

  // The graph's last result is the one that people look for first.
  std::vector<OutputResult> results;
  for (auto& [id, tally] : tallies) {
    results.insert(id == graph.nodes.back().dst() ? results.begin() : results.end(),
                   tally.result());
  }
  const auto has_wrong = [](const OutputResult& result) { return result.wrong > 0; };
  if (terms.is_by_noise || first_wrong(results) == nullptr ||
      std::ranges::any_of(results, has_wrong))
    return results;
  std::vector<OutputResult> by_noise =
      judge_directly(graph, {terms.contract, true}, std::move(values));
  for (size_t i = 0; i < results.size(); ++i) {
    if (!results[i].is_noisy()) continue;
    by_noise[i].where = results[i].where;
    results[i] = std::move(by_noise[i]);
    results[i].is_held_to_noise = true;
  }
  return results;
}

bool fits_directly(const Graph& graph, const Terms& terms, Values values) {
  std::map<TensorId, Tally> tallies = tallies_of(graph, terms.contract, values);
  EarlyExit exit;
  for (auto& [id, tally] : tallies) tally.exit_at_first_wrong(exit);
  evaluate_directly(graph, terms, values, [&](TensorId id) { return &tallies.at(id); });
  return !exit.is_requested();
}

const OutputResult* first_wrong(const std::vector<OutputResult>& outputs) {
  const auto found = std::ranges::find_if(outputs, &OutputResult::is_wrong);
  return found == outputs.end() ? nullptr : &*found;
}

}  // namespace ulpgate
