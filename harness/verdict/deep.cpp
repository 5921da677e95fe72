#include "harness/verdict/deep.hpp"

#include <algorithm>
#include <deque>

#include "harness/run/part.hpp"
#include "harness/verdict/expectation.hpp"
#include "harness/verdict/strip_parts.hpp"
#include "harness/verdict/tally.hpp"
#include "reference/anatomy.hpp"
#include "reference/ops/movement.hpp"
#include "reference/pointwise.hpp"

namespace ulpgate {
namespace {

// The samples after each stage. The last eight are pairs of probes, all of which miss a jump within
// a kernel's reach about once in ten million elements that lie so near one.
constexpr int64_t stages[] = {2, 4, 8, 16, 24};
constexpr int64_t plain_replays = 16;

}  // namespace

double relative_distance(const View& tensor, const View& chain) {
  const Dims order = memory_order(chain.dims, chain.strides);
  const View wants = chain.permuted(order).coalesced();
  const View gots = tensor.permuted(order).coalesced();
  using Squares = std::array<double, 2>;  // Of the error and of the signal
  const auto add = [&](Squares sums, int64_t first, int64_t count) {
    StripOf<double> want;
    StripOf<double> got;
    wants.read(first, count, want.data());
    gots.read(first, count, got.data());
    for (int64_t i = 0; i < count; ++i) {
      const double off = got[i] - want[i];
      sums[0] += is_finite(off) ? off * off : 0;
      sums[1] += is_finite(off) ? want[i] * want[i] : 0;
    }
    return sums;
  };
  double error = 0;
  double signal = 0;
  for (const Squares& part : gather_by_strips<Squares>(chain.count(), add)) {
    error += part[0];
    signal += part[1];
  }
  return signal > 0 ? std::sqrt(error / signal) : 0;
}

DeepJudge::DeepJudge(const Graph& graph, const Terms& terms, const Values& inputs)
    : graph_(graph),
      contract_(terms.contract),
      is_hasty_(terms.is_hasty),
      chain_(graph, contract_, inputs),
      first_(graph, contract_, chain_, 0) {}

void DeepJudge::advance() {
  chain_.advance();
  first_.advance();
}

// Where the data makes all nodes before a norm, a softmax or a reduction exact, that op is held to
// its own limits. A matmul is not, since a factor before it may be applied after it.
std::vector<OutputResult> DeepJudge::judge_past_certain_nodes(const Values& values) const {
  std::vector<size_t> rest;
  for (size_t index = 0; index < graph_.nodes.size(); ++index) {
    if (!chain_.is_certain(graph_.nodes[index])) rest.push_back(index);
  }
  if (rest.empty() || rest.size() == graph_.nodes.size()) return {};
  Part part(graph_, rest);
  const Anatomy anatomy(part.graph);
  if (!anatomy.has_direct_limits || is_pointwise(anatomy.head) ||
      !op_of(anatomy.head).traits().weights.empty())
    return {};
  Values own = part.inputs_from(chain_.certain());
  for (TensorId id = 0; id < own.size(); ++id) {
    TensorKind& kind = part.graph.tensors[id].kind;
    const TensorKind in_whole = graph_.tensors[part.origins[id]].kind;
    if (kind == TensorKind::output && in_whole == TensorKind::output) {
      own[id] = values[part.origins[id]];
    } else if (in_whole != TensorKind::input) {
      kind = TensorKind::inner;
    }
  }
  return judge_directly(part.graph, {contract_}, own);
}

std::vector<OutputResult> DeepJudge::judge(const Values& values) {
  chain_.advance_to_end();
  const std::vector<OutputResult> direct = judge_past_certain_nodes(values);
  const std::vector<TensorId> ids = graph_.of_kind(TensorKind::output);
  std::vector<OutputResult> results(ids.size());
  std::deque<std::optional<Expectation>> pending(ids.size());
  for (size_t i = 0; i < ids.size(); ++i) {
    const Tensor& tensor = graph_.tensors[ids[i]];
    if (const auto found = std::ranges::find(direct, tensor.name, &OutputResult::name);
        found != direct.end()) {
      results[i] = *found;
    } else if (chain_.certain()[ids[i]]) {
      Tally tally(tensor, values[ids[i]]->view(), StoreRule(contract_, tensor.dtype, false));
      tally.open(all_axes(tensor.dims.size()));
      send_view(chain_.view(ids[i]), false, 0, tally);
      results[i] = tally.result();
    } else {
      first_.advance_to_end();
      pending[i]
          .emplace(tensor, contract_, chain_.view(ids[i]))
          .add_replay(first_.unrounded(ids[i]));
    }
  }
  const auto for_each_pending = [&](const auto& visit) {
    for (size_t i = 0; i < ids.size(); ++i) {
      if (pending[i]) visit(i, ids[i]);
    }
  };
  int64_t samples = 1;
  for (const int64_t stage : std::span(stages).first(is_hasty_ ? 2 : std::size(stages))) {
    if (std::ranges::none_of(pending, &std::optional<Expectation>::has_value)) break;
    for (; samples < std::min(stage, plain_replays); ++samples) {
      Replay replay(graph_, contract_, chain_, samples);
      replay.advance_to_end();
      for_each_pending(
          [&](size_t i, TensorId id) { pending[i]->add_replay(replay.unrounded(id)); });
    }
    if (samples < stage) {
      Replay quiet(graph_, contract_, chain_, Replay::quiet);
      quiet.advance_to_end();
      for_each_pending([&](size_t i, TensorId id) { pending[i]->open_as(quiet.unrounded(id)); });
    }
    for (; samples < stage; ++samples) {
      Replay up(graph_, contract_, chain_, samples, Replay::probe_gain);
      Replay down(graph_, contract_, chain_, samples, -Replay::probe_gain);
      Replay::probe(up, down);
      for_each_pending([&](size_t i, TensorId id) {
        pending[i]->add_probes(up.unrounded(id), down.unrounded(id), Replay::probe_gain);
      });
    }
    for_each_pending([&](size_t i, TensorId id) {
      results[i] = pending[i]->judge(values[id]->view());
      if (!results[i].is_wrong()) pending[i].reset();
    });
  }
  return results;
}

}  // namespace ulpgate
