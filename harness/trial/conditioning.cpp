#include "harness/trial/conditioning.hpp"

#include <algorithm>

namespace ulpgate {
namespace {

constexpr Replay::Manner other_manners[] = {
    {Lean::to_zero}, {Lean::up}, {Lean::none}, {Lean::to_zero, true}, {Lean::up, true}};

// Far beyond what chance does to the yardstick of a graph that is well conditioned.
bool errs_far_more(const Drift& other, const Drift& usual) {
  constexpr double factor = 4;
  return other.replay_error > factor * factor * usual.replay_error ||
         other.replay_peak > factor * usual.replay_peak;
}

// Any value passes where a replay has none, so that counts only if nodes which are each right stray
// too. If the whole alone strays, only its fusion can be to blame.
bool may_replace(const Drift& other, const Drift& usual, Replay::Manner manner,
                 bool strays_op_by_op) {
  const bool opens_more = other.open > usual.open;
  if (strays_op_by_op) return opens_more || errs_far_more(other, usual);
  return manner.is_fused && !opens_more && errs_far_more(other, usual);
}

}  // namespace

bool allow_for_conditioning(const Graph& graph, const Terms& terms, const Values& inputs,
                            Observation& seen) {
  const std::vector<TensorId> ids = graph.of_kind(TensorKind::output);
  bool has_replaced = false;
  for (const Replay::Manner manner : other_manners) {
    std::optional<Replay> replay;
    for (size_t i = 0; i < seen.drifts.size(); ++i) {
      if (is_near(seen.outputs[i], seen.drifts[i]) || !(manner.is_fused || seen.strays_op_by_op[i]))
        continue;
      if (!replay)
        replay.emplace(graph, terms.contract, inputs, terms.draw, manner).advance_to_end();
      const View& got = seen.values[ids[i]]->view();
      const Drift drift = replay->drift(ids[i], got);
      OutputResult output = replay->judge(ids[i], got, drift);
      if (!is_near(output, drift) ||
          !may_replace(drift, seen.drifts[i], manner, seen.strays_op_by_op[i]))
        continue;
      seen.outputs[i] = std::move(output);
      seen.drifts[i] = drift;
      has_replaced = true;
    }
  }
  return has_replaced;
}

bool may_be_conditioning(const Graph& graph, const Terms& terms, const Values& inputs,
                         Observation seen) {
  seen.strays_op_by_op.assign(seen.drifts.size(), true);
  return allow_for_conditioning(graph, terms, inputs, seen) &&
         std::ranges::equal(seen.outputs, seen.drifts, is_near);
}

}  // namespace ulpgate
