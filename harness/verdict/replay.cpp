#include "harness/verdict/replay.hpp"

#include <deque>

#include "core/parallel.hpp"
#include "harness/verdict/legal_errors.hpp"
#include "reference/empty.hpp"
#include "reference/pointwise.hpp"

namespace ulpgate {
namespace {

// The interval between two values. A computed zero may be a value that has underflowed.
void span_between(const View& one, const View& other, bool may_underflow, int64_t first,
                  int64_t count, EstimateStrip& out) {
  one.read(first, count, out.value.data());
  other.read(first, count, out.bound.data());
  simd_for(count, [&out, tiny = may_underflow ? 4 * f32_min_normal : 0](int64_t i) {
    const double a = out.value[i];
    const double b = out.bound[i];
    const bool is_tiny = larger(std::abs(a), std::abs(b)) < tiny;
    out.value[i] = is_tiny ? (a + b < 0 ? -tiny : tiny) : (a + b) / 2;
    out.bound[i] = is_tiny ? tiny : a == b ? 0 : std::abs(a - b) / 2;
  });
}

// Marks as open the `results` of a pointwise node that has no bound between two tracks' operands.
void open_poles(const Context& context, const Node& node, const Values& certain, const Track& other,
                std::vector<View> results) {
  const Tensor& dst = context.graph.dst(node);
  const Dims order = memory_order(dst.dims, dst.layout.strides);
  const auto formula = dynamic_cast<const PointwiseOp&>(op_of(node)).formula(context, node);
  std::vector<std::pair<View, View>> operands;
  for (const auto& [role, id] : node.inputs) {
    operands.emplace_back(stretched_in_order(context.views[id], dst.dims, order),
                          stretched_in_order(other.views[id], dst.dims, order));
  }
  for (View& result : results) result = result.permuted(order).coalesced();
  parallel_pieces(dst.count(), strip_length, [&](int64_t first, int64_t count) {
    std::array<EstimateStrip, PointwiseOp::max_operands> strips;
    std::array<Estimates, PointwiseOp::max_operands> in{};
    for (size_t i = 0; i < operands.size(); ++i) {
      const TensorId id = node.inputs[i].tensor;
      const bool may_underflow = !certain[id] && info(context.graph.tensors[id].dtype).is_float &&
                                 op_of(node).traits().chooser != node.inputs[i].role;
      span_between(operands[i].first, operands[i].second, may_underflow, first, count,
                   strips.at(i));
      in.at(i) = strips.at(i).estimates();
    }
    EstimateStrip out;
    formula(std::span(in).first(operands.size()), count, out);
    for (const View& result : results) {
      result.read(first, count, out.value.data());
      simd_for(count, [&out](int64_t i) {
        out.value[i] = is_finite(out.bound[i]) ? out.value[i] : not_a_number;
      });
      result.write(first, count, out.value.data());
    }
  });
}

}  // namespace

Replay::Replay(const Graph& graph, const Contract& contract, const Fp64Chain& chain, int64_t number,
               double gain)
    : graph_(graph),
      contract_(contract),
      chain_(chain),
      number_(number),
      gain_(gain),
      consumers_(consumers_of(graph)),
      track_(chain.certain()),
      unrounded_(graph.tensors.size()),
      roundings_(graph.tensors.size()) {
  contract_.functions_keep_nan = false;
}

const View& Replay::unrounded(TensorId id) const {
  return unrounded_[id] ? unrounded_[id]->view() : view(id);
}

void Replay::advance() {
  if (next_ > 0) release_after(graph_, consumers_, next_ - 1, track_.values);
  const Node& node = graph_.nodes[next_++];
  std::deque<ErringKeeper> keepers;
  std::vector<Sink*> sinks;
  for (const auto& [role, id] : node.outputs) {
    const Tensor& tensor = graph_.tensors[id];
    if (chain_.is_certain(node)) {
      if (chain_.certain()[id]) track_.set(id, chain_.certain()[id]);
      continue;
    }
    ErringKeeper::Views views{
        track_.make(graph_, id, tensor.dtype == DType::s32 ? DType::f64 : DType::f32)};
    if (tensor.kind == TensorKind::output) {
      unrounded_[id] = std::make_shared<TensorData>(tensor, DType::f64);
      views.unrounded = unrounded_[id]->view();
    }
    if (gain_ > 1) roundings_[id] = std::make_shared<TensorData>(tensor, DType::f32);
    if (roundings_[id]) views.roundings = roundings_[id]->view();
    Manner manner = number_ == quiet ? Manner::quiet() : Manner::of(number_, id);
    manner.gain = gain_;
    sinks.push_back(&keepers.emplace_back(contract_, tensor.dtype,
                                          !op_of(node).is_exact(graph_, node), manner, views));
  }
  if (sinks.empty() || chain_.recall(node, sinks)) return;
  evaluate_node({graph_, contract_, track_.views, Purpose::replay}, node, sinks);
}

void Replay::probe(Replay& up, Replay& down) {
  for (const Node& node : up.graph_.nodes) {
    up.advance();
    for (const auto& [role, id] : node.outputs) down.roundings_[id] = std::move(up.roundings_[id]);
    down.advance();
    for (const auto& [role, id] : node.outputs) down.roundings_[id] = nullptr;
    if (!is_pointwise(node) || up.chain_.is_certain(node)) continue;
    std::vector<View> results{up.view(node.dst())};
    if (up.unrounded_[node.dst()]) results.push_back(up.unrounded(node.dst()));
    open_poles({up.graph_, up.contract_, up.track_.views, Purpose::replay}, node,
               up.chain_.certain(), down.track_, results);
  }
}

}  // namespace ulpgate
