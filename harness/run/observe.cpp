#include "harness/run/observe.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "harness/run/hostile_buffers.hpp"
#include "harness/verdict/deep.hpp"
#include "harness/verdict/keeper.hpp"
#include "reference/anatomy.hpp"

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
  evaluate_into_views({part.graph, terms.contract, views, Purpose::replay},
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

  void step(size_t index, const DeepJudge& judge) {
    const Graph& graph = program_.graph();
    const Node& node = graph.nodes[index];
    NodeResult row{node.name, node.op};
    if (const auto own = run_or_stand_in(program_, terms_, index, values, may_stand_in_)) {
      record(index, judge_directly(program_.part_of(index).graph, terms_, *own), row);
    } else {
      row.ran_alone = false;
    }
    const View& chain = judge.chain().view(node.dst());
    row.accumulated_error = relative_distance(values[node.dst()]->view(), chain);
    row.replay_error = relative_distance(judge.first_replay().view(node.dst()), chain);
    // One replay is too rough to decide by, so this only guides the blame for a failure.
    const bool drifts = chain.count() >= 256 && row.accumulated_error > 3 * row.replay_error;
    if (drifts && !seen_.drifting_node) seen_.drifting_node = index;
    seen_.nodes.push_back(row);
    program_.release_after(index, values);
  }

  Values values;

 private:
  void record(size_t index, const std::vector<OutputResult>& results, NodeResult& row) {
    for (const OutputResult& result : results) {
      row.limit_ratio = std::max(row.limit_ratio, result.limit_ratio);
      row.max_ulp = std::max(row.max_ulp, result.max_ulp);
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

std::vector<OutputResult> judge_outputs(const Graph& graph, const Terms& terms,
                                        const Values& values) {
  if (Anatomy(graph).has_direct_limits) return judge_directly(graph, terms, values);
  return DeepJudge(graph, terms, values).judge(values);
}

Observation observe(Program& program, const Terms& terms, const Values& inputs, bool by_node) {
  const Graph& graph = program.graph();
  Observation seen;
  std::optional<Values> whole = program.run_whole(inputs);
  seen.op_by_op = !whole;

  std::optional<DeepJudge> deep;
  if (!whole || (by_node && graph.nodes.size() > 1)) {
    deep.emplace(graph, terms, inputs);
    NodeWalk walk(program, terms, inputs, whole.has_value(), seen);
    for (size_t index = 0; index < graph.nodes.size(); ++index) {
      deep->advance();
      walk.step(index, *deep);
    }
    if (!whole) whole = std::move(walk.values);
  }
  seen.values = std::move(*whole);
  check_padding(graph, terms.contract, seen.values);

  seen.outputs = deep && !Anatomy(graph).has_direct_limits
                     ? deep->judge(seen.values)
                     : judge_outputs(graph, terms, seen.values);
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
