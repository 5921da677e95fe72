#include "harness/diagnose/suspect.hpp"

#include <algorithm>
#include <atomic>

#include "core/parallel.hpp"
#include "harness/fill/fill.hpp"
#include "harness/verdict/direct.hpp"
#include "harness/verdict/keeper.hpp"
#include "reference/anatomy.hpp"

namespace ulpgate {
namespace {

// An op's hypotheses may read its results. Where a fused kernel hides them, the reference's stand
// in.
std::vector<View> views_with_hidden_results(const Graph& graph, const Node& head,
                                            const Contract& contract, Values& values) {
  if (&head == &graph.nodes.back()) return views_of(values);
  Values computed = values;
  for (const auto& [role, id] : head.outputs) {
    computed[id] = std::make_shared<TensorData>(graph.tensors[id], graph.tensors[id].dtype);
    if (graph.tensors[id].kind == TensorKind::inner) values[id] = computed[id];
  }
  evaluate_into_views({graph, contract, views_of(computed), Purpose::replay}, head);
  return views_of(values);
}

}  // namespace

Suspect::Suspect(Program& kernel, Terms held_to, Values run,
                 const std::optional<std::string>& exact)
    : program(kernel),
      graph(kernel.graph_as_run()),
      node(Anatomy(graph).head),
      terms(std::move(held_to)),
      values(std::move(run)),
      evidence(gather_evidence(graph, terms, values, exact)),
      views(views_with_hidden_results(graph, node, terms.contract, values)),
      context{graph, terms.contract, views},
      is_held_to_exact(exact.has_value()),
      rig(&node == &graph.nodes.back() ? op_of(node).sum_rig(graph, node) : std::nullopt) {}

bool Suspect::fits(const Values& other) const { return fits_directly(graph, terms, other); }

bool Suspect::fits(const Contract& other) const {
  return fits_directly(graph, {other, terms.is_by_noise}, values);
}

bool Suspect::fits_closely(const Graph& other, const Values& its_values) const {
  if (!fits_directly(other, terms, its_values)) return false;
  const auto outputs = judge_directly(other, terms, its_values);
  int64_t constrained = 0;
  for (const OutputResult& output : outputs) constrained += output.constrained;
  return 8 * constrained >= evidence.wrong_count();
}

int64_t Suspect::fresh_draws() const {
  // A large case is its own confirmation, and no fresh input is owed exactly.
  const bool is_large = evidence.wrong().size() >= 32 && graph.element_total() > 1 << 22;
  if (is_large || graph.element_total() > 1 << 28 || is_held_to_exact) return 0;
  const int64_t affordable = std::clamp<int64_t>((1 << 20) / graph.element_total(), 1, 12);
  return std::clamp<int64_t>(48 / graph.result().count(), 1, affordable);
}

const Suspect& Suspect::fresh(int64_t draw) const {
  while (std::ssize(fresh_) <= draw) {
    Case test{.graph = graph, .fill = {"normal"}, .seed = 0x5eed};
    for (Tensor& tensor : test.graph.tensors) tensor.fill = tensor.file = "";
    const Inputs inputs =
        fill_inputs(test, terms.contract, std::ssize(fresh_), graph, program.needs());
    fresh_.push_back(std::make_unique<Suspect>(program, terms, program.run(inputs.values)));
  }
  return *fresh_[draw];
}

bool Suspect::passes_on(const Values& inputs) const { return fits(program.run(inputs)); }

std::shared_ptr<TensorData> Suspect::copy_of(TensorId id, const View& from) const {
  auto data = std::make_shared<TensorData>(graph.tensors[id], program.needs());
  copy(from.broadcast(graph.tensors[id].dims), data->view());
  return data;
}

std::optional<Values> Suspect::with_inputs(const std::function<double(double)>& change,
                                           std::optional<TensorId> only) const {
  Values changed = values;
  bool has_changed = false;
  for (const TensorId id : graph.of_kind(TensorKind::input)) {
    if (only ? id != *only : !info(views[id].dtype).is_float) continue;
    changed[id] = copy_of(id, views[id]);
    has_changed |= change_each(changed[id]->view(), change);
  }
  return has_changed ? std::optional(changed) : std::nullopt;
}

bool change_each(const View& view, const std::function<double(double)>& change) {
  const View walk = view.in_memory_order();
  std::atomic<bool> has_changed = false;
  parallel_pieces(walk.count(), strip_length, [&](int64_t first, int64_t count) {
    StripOf<double> strip;
    walk.read(first, count, strip.data());
    bool differs = false;
    for (double& x : std::span(strip.data(), count)) {
      const double old = std::exchange(x, change(x));
      differs |= !is_same(old, x);
    }
    walk.write(first, count, strip.data());
    if (differs) has_changed = true;
  });
  return has_changed;
}

}  // namespace ulpgate
