#include "harness/diagnose/fusion.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/verdict/deep.hpp"
#include "harness/verdict/direct.hpp"
#include "harness/verdict/keeper.hpp"
#include "reference/anatomy.hpp"

namespace ulpgate {
namespace {

// Each type on each edge costs an evaluation of the whole part.
constexpr size_t most_edges = 4;

struct Distance {
  int64_t mismatches = 0;  // Where either side is not finite
  double sum = 0;          // Of the others' differences

  bool is_far_below(const Distance& other) const {
    return 4 * mismatches <= other.mismatches &&
           (mismatches < other.mismatches || 4 * sum < other.sum);
  }
};

// From the kernel's result to the reference's, with each tensor rounded to its type.
Distance distance_to(const Graph& graph, const Contract& contract, const Values& run) {
  Values values = run;
  for (const Node& node : graph.nodes) {
    for (const Port& port : node.outputs) {
      const Tensor& tensor = graph.tensors[port.tensor];
      values[port.tensor] = std::make_shared<TensorData>(tensor, tensor.dtype);
    }
    const std::vector<View> views = views_of(values);
    evaluate_into_views({graph, contract, views, Purpose::replay}, node);
  }
  Distance distance;
  for (const TensorId id : graph.of_kind(TensorKind::output)) {
    const std::vector<double> got = values_of(run[id]->view());
    const std::vector<double> want = values_of(values[id]->view());
    for (size_t i = 0; i < got.size(); ++i) {
      if (is_finite(got[i]) != is_finite(want[i])) ++distance.mismatches;
      if (is_finite(got[i] - want[i])) distance.sum += std::abs(got[i] - want[i]);
    }
  }
  return distance;
}

bool fits(const Graph& graph, const Contract& contract, const Values& run) {
  if (Anatomy(graph).has_direct_limits) return fits_directly(graph, {contract}, run);
  return first_wrong(DeepJudge(graph, contract, run).judge(run)) == nullptr;
}

}  // namespace

Explanation narrow_inner_tensor(const Graph& graph, const Contract& contract, const Values& run) {
  const std::vector<TensorId> inner = graph.of_kind(TensorKind::inner);
  if (graph.nodes.size() == 1 || inner.size() > most_edges) return std::nullopt;
  std::vector<std::vector<TensorId>> choices;
  for (const TensorId id : inner) choices.push_back({id});
  if (inner.size() > 1) choices.push_back(inner);

  const auto readers = consumers_of(graph);
  Distance best = distance_to(graph, contract, run);
  Explanation found;
  for (const std::vector<TensorId>& edges : choices) {
    for (const DType dtype : {DType::f16, DType::bf16}) {
      Graph cast = graph;
      std::vector<std::string> places;
      for (const TensorId id : edges) {
        if (graph.tensors[id].dtype != DType::f32) continue;
        cast.tensors[id].dtype = dtype;
        const Node& reader = graph.nodes[readers[id].front()];
        places.push_back((op_of(reader).traits().is_activation ? "the activation " : "") +
                         reader.name);
      }
      if (places.empty()) continue;
      const Distance distance = distance_to(cast, contract, run);
      if (!distance.is_far_below(best)) continue;
      // Coming closer on the right elements is no account of the wrong ones.
      if (!fits(cast, contract, run)) continue;
      best = distance;
      found = {"narrow-intermediate",
               fmt::format("the intermediate is cast to {} before {}: the reference gives the "
                           "kernel's outputs once it does the same",
                           to_string(dtype), join(places, " and "))};
    }
  }
  return found;
}

}  // namespace ulpgate
