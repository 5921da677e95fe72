#include "harness/trial/refusals.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "harness/fill/catalog.hpp"
#include "harness/fill/fill.hpp"
#include "harness/run/graph_digest.hpp"
#include "harness/run_causes.hpp"

namespace ulpgate {

void RefusalCheck::note_run(const Case& test, const Program& program) {
  turn_to(test.graph);
  note_uptake(program);
}

std::optional<Result> RefusalCheck::check(const Case& test, Backend& backend,
                                          const Refusal& refusal) {
  turn_to(test.graph);
  if (best_ <= refusal.left && !has_tried_fills_) try_fills(test, backend, refusal.left);
  if (best_ <= refusal.left) {
    best_ = refusal.left;
    return std::nullopt;
  }
  return Result{.status = Status::failed,
                .cause = declined_data_cause,
                .detail = fmt::format(
                    "the backend runs this {} on other data, but declined these: {}",
                    refusal.left == Uptake::nothing ? "problem" : "graph whole", refusal.reason)};
}

void RefusalCheck::turn_to(const Graph& graph) {
  if (const uint64_t digest = digest_of(graph).key; digest != graph_) {
    *this = {};
    graph_ = digest;
  }
}

void RefusalCheck::try_fills(Case test, Backend& backend, Uptake to_beat) {
  has_tried_fills_ = true;
  for (Tensor& tensor : test.graph.tensors) tensor.file.clear();
  Contract contract = backend.info().contract;
  contract.apply(test.contract);
  std::vector<Spec> fills{{"uniform"}, test.fill};
  for (const DefaultFill& standard : default_fills(test.graph, {})) fills.push_back(standard.fill);
  std::erase_if(fills, is_series);
  for (const Spec& fill : fills) {
    test.fill = fill;
    try {
      Program program(backend, test.graph);
      const Values inputs =
          fill_inputs(test, contract, 0, program.graph_as_run(), program.needs()).values;
      if (to_beat == Uptake::nothing) {
        program.run(inputs);
      } else if (!program.run_whole(inputs)) {
        continue;
      }
      return note_uptake(program);
    } catch (const std::runtime_error&) {
      // Declined as well, not exported, or an error that the case of this fill will show.
    }
  }
}

void RefusalCheck::note_uptake(const Program& program) {
  best_ = std::max(best_, program.runs_whole() ? Uptake::whole : Uptake::op_by_op);
}

}  // namespace ulpgate
