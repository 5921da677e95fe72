#include "harness/diagnose/fusion.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/diagnose/rerun.hpp"
#include "harness/verdict/difference.hpp"
#include "harness/verdict/keeper.hpp"

// Too few bits inside a fused part.
namespace ulpgate {
namespace {

// Each type on each edge costs an evaluation of what follows it.
constexpr size_t most_edges = 4;
// Each costs a run of the kernel.
constexpr size_t most_operands = 12;

// The graph with the results of some nodes in a narrower type.
struct Cast {
  std::vector<size_t> nodes;
  DType dtype;
  Graph graph;

  Cast(Graph whole, std::vector<size_t> writers, DType narrow)
      : nodes(std::move(writers)), dtype(narrow), graph(std::move(whole)) {
    for (const size_t index : nodes) graph.tensors[graph.nodes[index].dst()].dtype = dtype;
  }

  Distance distance(const Rerun& plain, const Values& run) const {
    return {graph, run, plain.with(graph, nodes, evaluate_into_views)};
  }

  Cause cause() const {
    const auto readers = consumers_of(graph);
    std::vector<std::string> places;
    for (const size_t index : nodes) {
      const Node& reader = graph.nodes[readers[graph.nodes[index].dst()].front()];
      places.push_back((op_of(reader).traits().is_activation ? "the activation " : "") +
                       reader.name);
    }
    return {"narrow-intermediate",
            fmt::format("the intermediate is cast to {} before {}: the reference gives the "
                        "kernel's outputs once it does the same",
                        to_string(dtype), join(places, " and "))};
  }
};

std::vector<Cast> casts_of(const Graph& graph) {
  const auto readers = consumers_of(graph);
  std::vector<size_t> writers;
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    const Tensor& dst = graph.dst(graph.nodes[index]);
    if (dst.kind == TensorKind::inner && dst.dtype == DType::f32 &&
        !readers[graph.nodes[index].dst()].empty())
      writers.push_back(index);
  }
  if (writers.size() > most_edges) return {};
  std::vector<std::vector<size_t>> choices;
  for (const size_t index : writers) choices.push_back({index});
  if (writers.size() > 1) choices.push_back(writers);
  std::vector<Cast> casts;
  for (const std::vector<size_t>& nodes : choices) {
    for (const DType dtype : {DType::f16, DType::bf16}) casts.emplace_back(graph, nodes, dtype);
  }
  return casts;
}

// Any overflow gives the same NaNs, and a crafted fill may round as a cast does by chance. A cast
// also leaves its roundings in the results for random inputs.
bool shows_on_fresh_inputs(Program& program, const Contract& contract, const Values& run,
                           const Cast& cast) {
  const Graph& graph = program.graph();
  const Values fresh = program.run(fresh_inputs(program, contract, run));
  const Rerun plain(graph, contract, fresh, Rerun::Floats::rounded);
  return cast.distance(plain, fresh).is_below({graph, fresh, plain.values()}, 2);
}

std::vector<TensorId> f32_factors(const Graph& graph) {
  std::vector<TensorId> ids;
  for (const Node& node : graph.nodes) {
    const std::string_view weights = op_of(node).traits().weights;
    for (const auto& [role, id] : node.inputs) {
      const Tensor& tensor = graph.tensors[id];
      if (!weights.empty() && (role == "src" || role == weights) &&
          tensor.kind == TensorKind::input && tensor.dtype == DType::f32 &&
          !std::ranges::contains(ids, id) && ids.size() < most_operands)
        ids.push_back(id);
    }
  }
  return ids;
}

}  // namespace

Explanation narrow_inner_tensor(Program& program, const Contract& contract, const Values& run) {
  const Graph& graph = program.graph();
  const std::vector<Cast> casts = casts_of(graph);
  if (casts.empty()) return std::nullopt;
  const Rerun plain(graph, contract, run, Rerun::Floats::rounded);
  Distance least(graph, run, plain.values());
  std::vector<const Cast*> closer;
  for (const Cast& cast : casts) {
    const Distance distance = cast.distance(plain, run);
    if (distance.is_far_below(least)) {
      least = distance;
      closer = {&cast};
    } else if (!closer.empty() && !least.is_far_below(distance)) {
      closer.push_back(&cast);
    }
  }
  for (const Cast* cast : closer) {
    // An export has no further runs, so it must have finite values that tell.
    const bool is_telling = !program.runs_on_demand()
                                ? Distance(graph, run, plain.values()).mismatches == 0
                                : shows_on_fresh_inputs(program, contract, run, *cast);
    if (!is_telling) continue;
    // Coming closer on the right elements is no account of the wrong ones.
    return passes(cast->graph, contract, run) ? Explanation(cast->cause()) : std::nullopt;
  }
  return std::nullopt;
}

Explanation cut_operands(Program& program, const Contract& contract, const Values& run) {
  constexpr int tf32_bits = 11;
  constexpr int bf16_bits = 8;
  const Graph& graph = program.graph_as_run();
  const std::vector<TensorId> ids = f32_factors(graph);
  if (ids.empty() || contract.operand_bits <= bf16_bits) return std::nullopt;
  const auto changed = [&](Values values, TensorId id, double factor) {
    const auto old = values[id];
    values[id] = std::make_shared<TensorData>(graph.tensors[id], program.needs());
    copy(old->view(), values[id]->view());
    change_each(values[id]->view(), [=](double x) { return round_to(DType::bf16, x) * factor; });
    return values;
  };
  Values inputs = fresh_inputs(program, contract, run);
  for (const TensorId id : ids) inputs = changed(inputs, id, 1);
  const Values first = program.run(inputs);
  // A quarter of a step at most, which is lost whether the operand is rounded or truncated.
  const auto keeps_at_most = [&](TensorId id, int bits) {
    const Values again = program.run(changed(inputs, id, 1 + std::ldexp(0.5, -bits)));
    return std::ranges::all_of(graph.of_kind(TensorKind::output), [&](TensorId output) {
      return Difference(again[output]->view(), first[output]->view()).count == 0;
    });
  };
  Contract cut = contract;
  std::vector<std::string> faults;
  for (const TensorId id : ids) {
    // An input that has no effect at all is not cut.
    if (!keeps_at_most(id, tf32_bits) || keeps_at_most(id, bf16_bits - 3)) continue;
    const int bits = keeps_at_most(id, bf16_bits) ? bf16_bits : tf32_bits;
    if (bits >= contract.operand_bits) continue;
    cut.operand_bits = std::min(cut.operand_bits, bits);
    faults.push_back(fmt::format("{} keeps {} bits", graph.tensors[id].name, bits));
  }
  if (faults.empty() || !passes(program.graph(), cut, run)) return std::nullopt;
  return Cause{"narrow-operands",
               fmt::format("the operands are cut, as in {}: in further runs, {}",
                           cut.operand_bits == tf32_bits ? "TF32" : "bf16", join(faults, ", "))};
}

}  // namespace ulpgate
