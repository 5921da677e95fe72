#include "harness/trial/repeat.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/parallel.hpp"
#include "reference/anatomy.hpp"
#include "reference/op.hpp"

namespace ulpgate {
namespace {

// Draws that no other fill reaches.
constexpr int64_t first_draw = int64_t{1} << 20;
// Of a graph with more inputs, the first and the last are changed.
constexpr size_t most_inputs = 12;
constexpr int64_t long_enough = 1024;
constexpr int64_t small_elements = 1 << 20;
constexpr size_t few_nodes = 16;

// Integers that are scaled for a sum near 1 are all zero, unless weights can take the scale.
Case with_telling_fill(Case test) {
  const Node& lead = Anatomy(test.graph).lead;
  const bool is_float = info(test.graph.tensors[lead.inputs.front().tensor].dtype).is_float;
  if (!is_float && op_of(lead).traits().weights.empty()) test.fill = {"normal"};
  return test;
}

// Swaps the largest and the smallest of a few elements, which keeps the input's domain and its sum.
// They lie in the second half of its memory but not at the end, since keys come from the ends.
void swap_a_pair(const View& input, Random random) {
  const View view = input.in_memory_order();
  std::vector<std::pair<double, int64_t>> picked;
  for (int64_t i = 0; i < 32; ++i) {
    const int64_t index = view.count() / 2 + random.below(ceil_div(3 * view.count(), 8), i);
    picked.emplace_back(view.get(index), index);
  }
  const auto [low, high] = std::ranges::minmax(picked);
  view.set(low.second, high.first);
  view.set(high.second, low.first);
}

// The same with two stretches, which together are a third of the input.
void swap_stretches(const View& input) {
  const View view = input.in_memory_order();
  const int64_t half = view.count() / 2;
  const int64_t length = view.count() / 6;
  parallel_pieces(length, strip_length, [&](int64_t first, int64_t count) {
    StripOf<double> lower;
    StripOf<double> upper;
    view.read(half + first, count, lower.data());
    view.read(half + length + first, count, upper.data());
    view.write(half + first, count, upper.data());
    view.write(half + length + first, count, lower.data());
  });
}

}  // namespace

CallSequence::CallSequence(const Case& test, const Contract& contract, Program& program)
    : graph_(test.graph),
      program_(program),
      base_(with_telling_fill(test)),
      next_values_(base_, contract, first_draw + 1),
      inputs_(Filler(base_, contract, first_draw).fill(program.graph_as_run(), program.needs())),
      calls_{{Change::first}} {
  std::vector<TensorId> ids = graph_.of_kind(TensorKind::input);
  std::erase_if(ids, [&](TensorId id) { return !next_values_.is_independent(id); });
  if (ids.size() > most_inputs)
    ids.erase(ids.begin() + most_inputs / 2, ids.end() - most_inputs / 2);
  for (const TensorId id : ids) calls_.push_back({Change::whole, id});
  for (const TensorId id : ids) {
    if (graph_.tensors[id].count() >= long_enough) calls_.push_back({Change::stretch, id});
  }
  // A key that samples a large input sees a stretch, but not a pair.
  for (size_t i = 0; i < ids.size(); ++i) {
    const int64_t count = graph_.tensors[ids[i]].count();
    if (count > 2 && (i < 2 || count < long_enough)) calls_.push_back({Change::pair, ids[i]});
  }
  calls_.push_back({Change::address});
}

Values CallSequence::moved_inputs(MemoryNeeds needs) const {
  Values moved(inputs_.values.size());
  for (const TensorId id : graph_.of_kind(TensorKind::input)) {
    moved[id] = std::make_shared<TensorData>(program_.graph_as_run().tensors[id], needs);
    copy(inputs_.values[id]->view(), moved[id]->view());
  }
  return moved;
}

bool CallSequence::advance() {
  if (++current_ == calls_.size()) return false;
  const auto [change, id] = calls_[current_];
  if (change == Change::address) {
    MemoryNeeds needs = program_.needs();
    needs.is_skewed = true;
    inputs_.values = moved_inputs(needs);
    return true;
  }
  if (change == Change::whole) next_values_.draw(id, inputs_.values);
  if (change == Change::stretch) swap_stretches(inputs_.values[id]->view());
  if (change == Change::pair) swap_a_pair(inputs_.values[id]->view(), Random{}.fork(id));
  next_values_.derive(inputs_.values);
  for (const TensorId input : graph_.of_kind(TensorKind::input))
    inputs_.values[input]->forget_publication();
  return true;
}

bool CallSequence::must_judge(const Values& run) {
  Random digest{};
  for (const TensorId id : graph_.of_kind(TensorKind::output))
    digest = digest.fork(run[id]->checksum());
  is_same_as_before_ = current_ > 0 && digest.key == last_outputs_;
  last_outputs_ = digest.key;
  // The call before the last has the same inputs, and is always judged.
  if (calls_[current_].change == Change::address) return !is_same_as_before_;
  return current_ == 0 || current_ + 2 == calls_.size() || is_same_as_before_ ||
         (graph_.element_total() <= small_elements && graph_.nodes.size() <= few_nodes);
}

std::optional<Cause> CallSequence::explain_failure(const Terms& terms) {
  const auto [change, id] = calls_[current_];
  if (change == Change::first) return std::nullopt;
  const auto passes_at = [&](MemoryNeeds needs) {
    // Twice, since a kernel may fail on every other call.
    const auto passes = [&] {
      return first_wrong(judge_outputs(graph_, terms, program_.run(moved_inputs(needs)))) ==
             nullptr;
    };
    const bool passes_once = passes();
    return passes_once && passes();
  };
  if (change == Change::address) {
    const auto fails_here = [&] {
      return first_wrong(judge_outputs(graph_, terms, program_.run(inputs_.values))) != nullptr;
    };
    if (!fails_here() || !passes_at(program_.needs())) return std::nullopt;
    return Cause{
        "alignment",
        "the same inputs pass where their addresses have more alignment than their type needs"};
  }
  const std::string changed =
      fmt::format("{}{}", change == Change::whole ? "" : "a part of ", graph_.tensors[id].name);
  if (is_same_as_before_)
    return Cause{
        "stale-result",
        fmt::format("the outputs are those of the call before, though {} had changed", changed)};
  if (!passes_at(program_.needs())) return std::nullopt;
  return Cause{"stale-result", fmt::format("the call after {} had changed in place fails, and the "
                                           "same inputs pass at other addresses",
                                           changed)};
}

}  // namespace ulpgate
