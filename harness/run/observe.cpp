#include "harness/run/observe.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "harness/judge/direct.hpp"
#include "harness/judge/keeper.hpp"

namespace ulpgate {
namespace {

// Returns the values of the node's part, or nothing if the reference had to stand in for it.
std::optional<Values> run_or_stand_in(Program& program, const Terms& terms, size_t index,
                                      Values& values, bool may_stand_in) {
  const Graph& graph = program.graph();
  const Node& node = graph.nodes[index];
  try {
    return program.run_node(index, values);
  } catch (const KernelError& error) {
    throw KernelError(error.cause(), fmt::format("node {}: {}", node.name, error.what()));
  } catch (const Unsupported&) {
    if (!may_stand_in) throw;
  }
  const Part& part = program.part_of(index);
  Values own = part.inputs_from(values);
  for (const TensorId id : part.graph.of_kind(TensorKind::output)) {
    values[part.origins[id]] = own[id] =
        std::make_shared<TensorData>(part.graph.tensors[id], program.needs());
  }
  const std::vector<View> views = views_of(own);
  evaluate_into_views({part.graph, terms.contract, views, ErrorModel::typical},
                      part.graph.nodes.front());
  return std::nullopt;
}

// Judges each node on the inputs that it really got.
class NodeWalk {
 public:
  NodeWalk(Program& program, const Terms& terms, Values inputs, bool may_stand_in,
           Observation& seen)
      : values(std::move(inputs)),
        program_(program),
        terms_(terms),
        may_stand_in_(may_stand_in),
        seen_(seen) {}

  void step(size_t index, const std::optional<Replay>& replay) {
    const Graph& graph = program_.graph();
    const Node& node = graph.nodes[index];
    NodeResult row{node.name, node.op};
    if (const auto own = run_or_stand_in(program_, terms_, index, values, may_stand_in_)) {
      const std::string fill = terms_from(graph, index, terms_).fill;
      const Part& part = program_.part_of(index);
      record(index, judge_directly(part.graph, terms_.contract, fill, *own), row);
    }
    if (replay) {
      const Drift drift = replay->drift(node.dst(), values[node.dst()]->view());
      row.accumulated_error = drift.relative_error();
      row.replay_error = drift.relative_replay_error();
      if (drift.is_proven() && !seen_.drifting_node) seen_.drifting_node = index;
    }
    seen_.nodes.push_back(row);
    program_.release_after(index, values);
  }

  Values values;
  std::vector<OutputResult> of_outputs;

 private:
  void record(size_t index, const std::vector<OutputResult>& results, NodeResult& row) {
    const Graph& graph = program_.graph();
    for (const OutputResult& result : results) {
      row.limit_ratio = std::max(row.limit_ratio, result.limit_ratio);
      row.max_ulp = std::max(row.max_ulp, result.max_ulp);
      for (const Port& port : graph.nodes[index].outputs) {
        const Tensor& tensor = graph.tensors[port.tensor];
        if (tensor.name == result.name && tensor.kind == TensorKind::output)
          of_outputs.push_back(result);
      }
    }
    const OutputResult* wrong = first_wrong(results);
    row.failed = wrong != nullptr;
    if (row.failed && !seen_.failed_node) {
      seen_.failed_node = index;
      seen_.failed_output = *wrong;
    }
  }

  Program& program_;
  const Terms& terms_;
  bool may_stand_in_;
  Observation& seen_;
};

}  // namespace

Terms terms_from(const Graph& graph, size_t node, Terms terms) {
  const auto is_its_own = [&](const Port& port) {
    return is_first_to_read(graph, graph.nodes[node], port.tensor);
  };
  if (!std::ranges::all_of(graph.nodes[node].inputs, is_its_own)) terms.fill.clear();
  return terms;
}

const OutputResult* first_wrong(const std::vector<OutputResult>& outputs) {
  const auto found =
      std::ranges::find_if(outputs, [](const OutputResult& output) { return output.wrong > 0; });
  return found == outputs.end() ? nullptr : &*found;
}

Observation observe(Program& program, const Terms& terms, const Values& inputs, bool by_node) {
  const Graph& graph = program.graph();
  const bool is_direct = has_direct_limits(graph);
  Observation seen;
  // A deep graph's hidden tensors leave nothing to judge its outputs by but a replay.
  std::optional<Values> whole =
      is_direct || terms.is_noisy ? program.run_whole(inputs) : std::nullopt;
  seen.op_by_op = !whole;

  std::optional<NodeWalk> walk;
  if (!whole || (by_node && graph.nodes.size() > 1))
    walk.emplace(program, terms, inputs, whole.has_value(), seen);
  std::optional<Replay> replay;
  if (is_direct ? by_node && walk : terms.is_noisy)
    replay.emplace(graph, terms.contract, inputs, terms.draw, Replay::Manner{});
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    if (replay) replay->advance();
    if (walk) walk->step(index, replay);
  }
  seen.values = whole ? std::move(*whole) : walk->values;
  check_padding(graph, terms.contract, seen.values);

  if (is_direct) {
    seen.outputs = judge_directly(graph, terms.contract, terms.fill, seen.values);
  } else if (replay) {
    for (const TensorId id : graph.of_kind(TensorKind::output)) {
      const View& got = seen.values[id]->view();
      seen.drifts.push_back(replay->drift(id, got));
      seen.outputs.push_back(replay->judge(id, got, seen.drifts.back()));
      const auto strays = [&](const View& view) {
        const Drift drift = replay->drift(id, view);
        return !is_near(replay->judge(id, view, drift), drift);
      };
      seen.strays_op_by_op.push_back(!is_near(seen.outputs.back(), seen.drifts.back()) && walk &&
                                     strays(walk->values[id]->view()));
    }
  } else {
    seen.outputs = std::move(walk->of_outputs);
  }
  return seen;
}

Values run_keeping_all(Program& program, const Terms& terms, const Values& inputs) {
  Values values = inputs;
  for (size_t index = 0; index < program.graph().nodes.size(); ++index) {
    run_or_stand_in(program, terms, index, values, true);
  }
  return values;
}

}  // namespace ulpgate
