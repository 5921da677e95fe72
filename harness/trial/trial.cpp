#include "harness/trial/trial.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "harness/fill/catalog.hpp"
#include "harness/run/offline.hpp"
#include "harness/run_causes.hpp"
#include "harness/trial/failure.hpp"
#include "harness/trial/repeat.hpp"
#include "harness/verdict/rule.hpp"
#include "harness/verdict/zeros.hpp"
#include "reference/anatomy.hpp"
#include "reference/empty.hpp"

namespace ulpgate {
namespace {

Terms terms_of(const Case& test, const Program& program) {
  Terms terms{program.backend().info().contract};
  terms.contract.apply(test.contract);
  return terms;
}

// For further runs after a wrong output, which stands even if the backend declines or fails them.
void look_closer(const std::function<void()>& run) {
  try {
    run();
  } catch (const Unsupported&) {
    // Only the explanation is lost.
  } catch (const KernelError&) {
    // Likewise.
  }
}

class Trial {
 public:
  Trial(const Case& test, Program& program, const TrialOptions& options)
      : test_(test),
        program_(program),
        options_(options),
        terms_(terms_of(test, program)),
        is_deep_(!Anatomy(test.graph).has_direct_limits),
        progress_{.elements = test.graph.element_total()},
        explainer_(test, program, terms_, options, result_) {}

  Result run() {
    try {
      test_.fill.name == repeat_fill ? run_calls() : run_draws();
    } catch (const KernelError& error) {
      take_error(error);
    }
    if (!has_failed()) conclude();
    if (!result_.detail.empty()) notes_.insert(notes_.begin(), result_.detail);
    result_.detail = join(notes_, "; ");
    return result_;
  }

 private:
  bool has_failed() const { return result_.status == Status::failed; }

  void take_error(const KernelError& error) {
    if (has_failed()) {
      notes_.push_back(fmt::format("the search for a cause was cut short: {}", error.what()));
      return;
    }
    result_ = {};
    name_kernel(program_, result_);
    // The kernel may have written to its inputs.
    explainer_.fail({error.cause(), error.what()},
                    options_.dump_folder.empty() ? Values() : draw_inputs().values);
  }

  Inputs draw_inputs() const {
    return fill_inputs(test_, terms_.contract, progress_.draws, program_.graph_as_run(),
                       program_.needs());
  }

  void run_draws() {
    do {
      judge_draw();
    } while (!has_failed() && !has_empty_tensor(test_.graph) && wants_another_draw(progress_));
    // An export may hold more draws of a deep graph than the verdict needs. Each of them counts.
    if (!is_deep_ || program_.runs_on_demand() || !progress_.is_random) return;
    try {
      while (!has_failed() && progress_.draws < options_.exported_draws) judge_draw();
    } catch (const NotExported&) {
      // That was the last.
    }
  }

  void judge_draw() {
    const Inputs inputs = draw_inputs();
    notes_ = inputs.notes;
    // Further draws are for the whole, if it runs so.
    const bool by_node =
        (test_.by_node || is_deep_) && program_.runs_on_demand() && progress_.constrained == 0;
    Observation seen = observe(program_, terms_, inputs.values, by_node);
    if (seen.is_wrong()) return fail(inputs, std::move(seen));

    const auto properties = check_properties(test_, program_, inputs, seen, options_.other_threads);
    const auto broken = static_cast<size_t>(
        std::ranges::find(properties, false, &PropertyResult::holds) - properties.begin());
    const bool is_broken =
        broken < properties.size() &&
        std::ranges::contains(test_.required, properties[broken].name, &Requirement::text);
    if (progress_.constrained == 0 || is_broken) {
      show(seen);
      result_.properties = properties;
      if (broken < properties.size()) shown_run_ = seen.values;
    }
    if (is_broken) explainer_.explain_requirement(broken, shown_run_);
    count(inputs, seen);
  }

  void run_calls() {
    if (!program_.runs_on_demand())
      throw Unsupported("the fill repeat needs calls in a fixed order, which an export lacks");
    CallSequence calls(test_, terms_.contract, program_);
    do {
      Observation seen{.values = program_.run(calls.inputs().values),
                       .op_by_op = !program_.runs_whole()};
      if (!calls.must_judge(seen.values)) continue;
      seen.outputs = judge_outputs(test_.graph, terms_, seen.values);
      if (seen.is_wrong()) {
        std::optional<Cause> cause;
        look_closer([&] { cause = calls.explain_failure(terms_); });
        if (!cause) return fail(calls.inputs(), std::move(seen));
        show(seen);
        return explainer_.explain_outputs(*cause, seen);
      }
      if (progress_.constrained == 0) show(seen);
      count(calls.inputs(), seen);
    } while (calls.advance());
  }

  void count(const Inputs& inputs, const Observation& seen) {
    ++progress_.draws;
    for (const OutputResult& output : seen.outputs) {
      progress_.constrained += output.constrained;
      has_owed_ |= output.open < output.count;
    }
    progress_.outputs = seen.outputs.front().count;
    progress_.draws_wanted = inputs.draws_wanted;
    progress_.must_draw_all = inputs.must_draw_all;
    progress_.is_random = inputs.is_random;
  }

  void fail(const Inputs& inputs, Observation seen) {
    if (seen.nodes.empty() && program_.runs_on_demand() && test_.graph.nodes.size() > 1) {
      look_closer([&] {
        Observation closer = observe(program_, terms_, inputs.values, true);
        seen.failed_node = closer.failed_node;
        seen.failed_output = std::move(closer.failed_output);
        if (is_deep_) seen.nodes = std::move(closer.nodes);
      });
    }
    show(seen);
    explainer_.explain_outputs(inputs, seen);
  }

  // For a case in which no draw failed.
  void conclude() {
    // With no elements, leaving memory alone or writing zeros is all that is asked.
    if (has_empty_tensor(test_.graph)) return;
    if (progress_.constrained > 0) return explainer_.explain_properties(shown_run_);
    if (has_owed_ && owes_only_zeros(test_.graph, terms_.contract)) return;
    if (test_.may_constrain_nothing)
      throw Unsupported("the fill {} constrains nothing here", test_.fill.text());
    result_.status = Status::mistrusted;
    result_.cause = unconstrained_cause;
    result_.detail = "zeros would have passed too";
  }

  void show(const Observation& seen) {
    result_.outputs = seen.outputs;
    result_.nodes = seen.nodes;
    result_.op_by_op = seen.op_by_op;
    name_kernel(program_, result_);
  }

  const Case& test_;
  Program& program_;
  const TrialOptions& options_;
  Terms terms_;
  bool is_deep_;

  Progress progress_;
  bool has_owed_ = false;  // Whether any element was not open
  Result result_;
  Values shown_run_;  // Behind a property of result_ that does not hold
  std::vector<std::string> notes_;
  Explainer explainer_;
};

}  // namespace

void name_kernel(const Program& program, Result& result) {
  result.implementation = program.implementation();
  result.layouts = program.asked_layouts();
}

Result run_trial(const Case& test, Program& program, const TrialOptions& options) {
  return Trial(test, program, options).run();
}

}  // namespace ulpgate
