#include "harness/trial/failure.hpp"

#include "harness/diagnose/diagnose.hpp"
#include "harness/diagnose/symptom.hpp"
#include "harness/run/saved_case.hpp"
#include "harness/trial/blame.hpp"
#include "reference/anatomy.hpp"
#include "reference/empty.hpp"

namespace ulpgate {
namespace {

std::string lack_of(Property property) { return "not-" + std::string(to_string(property)); }

}  // namespace

void Explainer::fail(const Cause& cause, const Values& run) {
  result_.status = Status::failed;
  result_.cause = cause.code;
  result_.detail = cause.words;
  if (options_.dump_folder.empty()) return;
  try {
    dump_case(options_.dump_folder, options_.tensor_format, test_.graph, terms_, run);
    result_.dumped = options_.dump_folder;
  } catch (const InputError& error) {
    throw InputError("the case fails ({}: {}) and cannot be dumped: {}", cause.code, cause.words,
                     error.what());
  }
}

void Explainer::explain_outputs(const Inputs& inputs, const Observation& seen) {
  fail(symptom(seen), seen.values);
  if (has_empty_tensor(test_.graph) || !options_.seeks_causes) return;
  const std::optional<Cause> cause = find_cause(inputs, seen);
  if (cause && !cause->code.empty()) {
    result_.cause = cause->code;
    result_.detail = cause->words + "; " + result_.detail;
  } else {
    result_.detail += "; " + (cause ? cause->words : "the cause is unknown");
  }
  if (!program_.runs_on_demand()) {
    result_.detail += fmt::format(
        "; not sought, as they take further runs: {}causes such as a narrow accumulator or an "
        "ignored layout",
        test_.graph.nodes.size() > 1 ? "the node to blame, and " : "");
  }
}

void Explainer::explain_outputs(const Cause& cause, const Observation& seen) {
  fail({cause.code, cause.words + "; " + symptom(seen).words}, seen.values);
}

void Explainer::explain_requirement(size_t index, const Values& run) {
  const PropertyResult& broken = result_.properties[index];
  const size_t symptom_length = broken.detail.size();
  fail({lack_of(Requirement::parse(broken.name).property), broken.detail}, run);
  explain_properties(run);
  result_.cause = broken.cause;
  result_.detail.replace(0, symptom_length, broken.detail);
}

void Explainer::explain_properties(const Values& run) {
  for (PropertyResult& property : result_.properties) {
    if (property.holds) continue;
    const Requirement broken = Requirement::parse(property.name);
    property.cause = lack_of(broken.property);
    options_.before_diagnosis(result_);
    const auto cause = diagnose_property(program_, terms_, run, broken, options_.other_threads);
    if (!cause) continue;
    property.cause = cause->code;
    property.detail += "; " + cause->words;
  }
}

Cause Explainer::symptom(const Observation& seen) const {
  const Graph& graph = test_.graph;
  std::vector<Cause> causes;
  if (seen.failed_node)
    causes.push_back(symptom_of_node(graph, graph.nodes[*seen.failed_node], seen.failed_output));
  if (const OutputResult* wrong = first_wrong(seen.outputs)) {
    Cause& cause = causes.emplace_back(symptom_of_output(graph, seen.values, *wrong));
    // In a graph with direct limits, the search for the cause finds the region.
    if (!Anatomy(graph).has_direct_limits) {
      const bool is_local = wrong->wrong > 0 && !wrong->is_held_to_noise && !wrong->where.empty();
      cause.words = "end to end, " + cause.words;
      if (is_local) cause.words += fmt::format("; only {}{} is wrong", wrong->name, wrong->where);
    }
  }
  for (const Cause& further : std::span(causes).subspan(1))
    causes.front().words += "; " + further.words;
  return causes.front();
}

std::optional<Cause> Explainer::find_cause(const Inputs& inputs, const Observation& seen) {
  const bool has_parts = test_.graph.nodes.size() > 1;
  const bool blames = (has_parts || test_.by_node) && program_.runs_on_demand();
  Values all;
  std::vector<size_t> nodes;
  if (blames) {
    all = run_keeping_all(program_, terms_, inputs.values);
    nodes = blame(all, seen);
    if (test_.by_node) save_blamed(inputs, all, nodes);
  }
  options_.before_diagnosis(result_);
  const OutputResult* wrong = seen.failed_node ? &seen.failed_output : first_wrong(seen.outputs);
  const Terms terms{terms_.contract, wrong->is_held_to_noise};
  // A further run of the whole need not fail again.
  const bool is_part = blames && nodes.size() < test_.graph.nodes.size();
  return is_part ? diagnose_part(program_, terms, nodes, all, wrong)
                 : diagnose(program_, terms, seen.values, wrong);
}

// Returns the nodes that fail together.
std::vector<size_t> Explainer::blame(const Values& all, const Observation& seen) {
  std::vector<size_t> nodes = seen.failed_node
                                  ? std::vector{*seen.failed_node}
                                  : narrow_failure(program_, terms_, all, seen.drifting_node);
  // Where the nodes drift on their own too, fusion is not to blame.
  const bool is_one_node = !seen.failed_node && seen.drifting_node;
  for (const size_t index : is_one_node ? std::vector{*seen.drifting_node} : nodes) {
    result_.blamed.push_back(test_.graph.nodes[index].name);
  }
  return nodes;
}

void Explainer::save_blamed(const Inputs& inputs, const Values& all,
                            std::span<const size_t> nodes) {
  const Part part(test_.graph, nodes);
  const Tensor& first = part.graph.tensors.front();
  if (nodes.size() == test_.graph.nodes.size() && !inputs.is_random && !first.file.empty()) return;
  try {
    result_.blamed_case =
        save_case(options_.repro_folder, options_.tensor_format, part.graph, part.inputs_from(all));
  } catch (const InputError& error) {
    result_.detail += fmt::format("; its inputs could not be saved: {}", error.what());
  }
}

}  // namespace ulpgate
