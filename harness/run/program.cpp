#include "harness/run/program.hpp"

#include <algorithm>

#include "core/error.hpp"

namespace ulpgate {

Program::Program(Backend& backend, Graph graph)
    : backend_(backend),
      graph_(std::move(graph)),
      consumers_(consumers_of(graph_)),
      steps_(graph_.nodes.size()) {
  try {
    whole_ = backend.prepare(graph_);
    runs_whole_ = true;
  } catch (const Unsupported&) {
    if (steps_.size() == 1) throw;
    for (size_t node = 0; node < steps_.size(); ++node) plan_of(node);
  }
}

std::vector<std::string> Program::gather(const std::string& (Kernel::*word)() const) const {
  if (runs_whole_) return {(*whole_.*word)()};
  std::vector<std::string> words;
  for (const auto& prepared : steps_) {
    if (!prepared || !prepared->plan) continue;
    const std::string& said = (*prepared->plan.*word)();
    if (!said.empty() && !std::ranges::contains(words, said)) words.push_back(said);
  }
  return words;
}

std::string Program::implementation() const { return join(gather(&Kernel::implementation), "+"); }

std::string Program::asked_layouts() const { return join(gather(&Kernel::asked_layouts), ", "); }

std::vector<TensorId> Program::omitted_outputs() const {
  if (runs_whole_) return whole_->omitted_outputs();
  std::vector<TensorId> ids;
  for (const auto& prepared : steps_) {
    if (!prepared || !prepared->plan) continue;
    for (const TensorId id : prepared->plan->omitted_outputs())
      ids.push_back(prepared->part.origins[id]);
  }
  std::ranges::sort(ids);
  return ids;
}

Program::Step& Program::step(size_t node) {
  if (!steps_[node])
    steps_[node] = std::make_unique<Step>(Step{Part(graph_, std::span(&node, 1)), nullptr});
  return *steps_[node];
}

Kernel& Program::plan_of(size_t node) {
  Step& alone = step(node);
  if (!alone.plan) alone.plan = backend_.prepare(alone.part.graph);
  return *alone.plan;
}

std::optional<Values> Program::run_whole(const Values& inputs) {
  try {
    if (runs_whole_) return whole_->run(inputs, {});
  } catch (const Unsupported& reason) {
    // Some backends find out only when they run.
    const bool has_parts = steps_.size() > 1 && runs_on_demand();
    refusal_ = {reason.what(), has_parts ? Uptake::op_by_op : Uptake::nothing};
    if (!has_parts) throw;
    runs_whole_ = false;
  }
  return std::nullopt;
}

Values Program::run(const Values& inputs) {
  if (std::optional<Values> whole = run_whole(inputs)) return std::move(*whole);
  Values values = inputs;
  for (size_t node = 0; node < steps_.size(); ++node) {
    run_node(node, values);
    release_after(node, values);
  }
  return values;
}

Values Program::run_node(size_t node, Values& values) {
  if (!runs_on_demand())
    throw Unsupported("this fill is judged node by node, and an export holds whole graphs");
  const Part& part = part_of(node);
  Kernel& plan = plan_of(node);
  Values own;
  try {
    own = plan.run(part.inputs_from(values), {});
  } catch (const Unsupported& reason) {
    if (!runs_whole_) refusal_ = {reason.what(), Uptake::nothing};
    throw;
  }
  for (const TensorId id : part.graph.of_kind(TensorKind::output))
    values[part.origins[id]] = own[id];
  return own;
}

void Program::release_after(size_t node, Values& values) const {
  ulpgate::release_after(graph_, consumers_, node, values);
}

Graph without_outputs(Graph graph, std::span<const TensorId> ids) {
  const std::vector<std::vector<size_t>> consumers = consumers_of(graph);
  // From the back, so that the ids still to go keep their meaning.
  for (size_t left = ids.size(); left-- > 0;) {
    const TensorId gone = ids[left];
    for (Tensor& tensor : graph.tensors) {
      if (tensor.stored_in == gone) tensor.stored_in.reset();
    }
    if (!consumers[gone].empty()) {
      graph.tensors[gone].kind = TensorKind::inner;
      continue;
    }
    const auto renumber = [gone](TensorId& id) { id -= id > gone ? 1 : 0; };
    graph.tensors.erase(graph.tensors.begin() + static_cast<ptrdiff_t>(gone));
    for (Tensor& tensor : graph.tensors) {
      if (tensor.stored_in) renumber(*tensor.stored_in);
    }
    for (Node& node : graph.nodes) {
      std::erase_if(node.outputs, [gone](const Port& port) { return port.tensor == gone; });
      for (Port& port : node.inputs) renumber(port.tensor);
      for (Port& port : node.outputs) renumber(port.tensor);
    }
  }
  return graph;
}

}  // namespace ulpgate
