#include "harness/trial/trial.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "harness/fill/catalog.hpp"
#include "harness/judge/direct.hpp"
#include "harness/judge/suspicion.hpp"
#include "harness/run/offline.hpp"
#include "harness/run_causes.hpp"
#include "harness/trial/conditioning.hpp"
#include "harness/trial/failure.hpp"
#include "reference/empty.hpp"

namespace ulpgate {
namespace {

// A fault can hide behind one lucky rounding, so a case with fewer constrained outputs than this is
// drawn again, while that is cheap.
constexpr int64_t wanted_constrained = 16;
constexpr int64_t max_draws = 32;
constexpr int64_t cheap_elements = 1 << 20;
constexpr int64_t poolable_elements = 1 << 26;
// Where few rounds constrain anything, those are the replay's lucky ones, and a correct kernel may
// be over the limit in several.
constexpr int64_t telling_rounds = 8;

Terms terms_of(const Case& test, const Program& program) {
  const GeneralFill* general = find_general_fill(test.fill.name);
  Terms terms{program.plugin().info().contract, test.fill.name,
              general != nullptr && general->is_noisy};
  terms.contract.apply(test.contract);
  return terms;
}

int64_t constrained_in(const Observation& seen) {
  int64_t count = 0;
  for (const OutputResult& output : seen.outputs) count += output.constrained;
  return count;
}

class Trial {
 public:
  Trial(const Case& test, Program& program, const TrialOptions& options)
      : test_(test),
        program_(program),
        options_(options),
        terms_(terms_of(test, program)),
        by_node_(test.by_node || !has_direct_limits(test.graph)),
        elements_(test.graph.element_total()),
        explainer_(test, program, terms_, options, result_) {}

  Result run() {
    for (bool is_done = false; !is_done && result_.status != Status::failed; ++draws_) {
      terms_.draw = draws_;
      const Inputs inputs = draw_inputs();
      notes_ = inputs.notes;
      try {
        is_done = judge_draw(inputs);
      } catch (const KernelError& error) {
        result_ = {};
        name_kernel(program_, result_);
        // The kernel may have written to its inputs.
        explainer_.fail({error.cause(), error.what()},
                        options_.dump_folder.empty() ? Values() : draw_inputs().values);
      } catch (const NotExported&) {
        const bool is_open = suspicion_.state() == Suspicion::State::open;
        if (rounds_ == 0 || (!is_open && suspicion_.unanswered_rounds() == 0)) throw;
        throw Untestable(
            "the error is over the limit in some of the {} rounds that were exported, which may "
            "still be chance; export it again with --rounds={}",
            rounds_, is_open && rounds_ < decisive_rounds ? decisive_rounds : rounds_ + max_draws);
      }
    }
    if (result_.status != Status::failed) conclude();
    if (!result_.detail.empty()) notes_.insert(notes_.begin(), result_.detail);
    result_.detail = join(notes_, "; ");
    return result_;
  }

 private:
  Inputs draw_inputs() const {
    return fill_inputs(test_, terms_.contract, draws_, program_.graph_as_run(), program_.needs());
  }

  // Returns whether this draw is the last.
  bool judge_draw(const Inputs& inputs) {
    Observation seen = observe(program_, terms_, inputs.values, by_node_ && can_run_nodes());
    if (!seen.failed_node) allow_for_conditioning(test_.graph, terms_, inputs.values, seen);
    const bool is_first_to_count =
        constrained_ == 0 || suspicion_.state() == Suspicion::State::open;
    suspicion_.add(seen.drifts, seen.outputs, draws_ * elements_ < poolable_elements,
                   inputs.is_random);
    rounds_ += ends_round() ? 1 : 0;
    constrained_ =
        seen.drifts.empty() ? constrained_ + constrained_in(seen) : suspicion_.constrained();

    const bool is_wrong = seen.drifts.empty() ? first_wrong(seen.outputs) != nullptr
                                              : suspicion_.state() == Suspicion::State::proven;
    if (is_wrong || seen.failed_node) {
      fail(inputs, std::move(seen));
      return true;
    }
    const auto properties = check_properties(test_, program_, inputs, seen, options_.other_threads);
    const auto broken = static_cast<size_t>(
        std::ranges::find(properties, false, &PropertyResult::holds) - properties.begin());
    const bool is_broken =
        broken < properties.size() &&
        std::ranges::count(test_.required, properties[broken].name, &Requirement::text) > 0;
    const bool is_excused = first_wrong(seen.outputs) != nullptr && !result_.outputs.empty();
    if ((is_first_to_count && !is_excused) || is_broken) {
      show(seen);
      result_.properties = properties;
      if (broken < properties.size()) shown_run_ = seen.values;
    }
    if (is_broken) explainer_.explain_requirement(broken, shown_run_);
    return !wants_another(inputs, seen);
  }

  void fail(const Inputs& inputs, Observation seen) {
    if (!can_run_nodes() && may_be_conditioning(test_.graph, terms_, inputs.values, seen)) {
      throw Untestable(
          "the error is over the limit, but at a jump or a pole where legal kernels differ as "
          "much; only a backend that runs the nodes one by one can tell");
    }
    if (!by_node_ && can_run_nodes() && test_.graph.nodes.size() > 1) {
      Observation closer = observe(program_, terms_, inputs.values, true);
      seen.failed_node = closer.failed_node;
      seen.failed_output = std::move(closer.failed_output);
    }
    show(seen);
    show_drift_ratios();
    explainer_.explain_outputs(inputs, seen, suspicion_);
  }

  // For a case in which no draw failed.
  void conclude() {
    show_drift_ratios();
    // With no elements, leaving memory alone or writing zeros is all that is asked.
    if (has_empty_tensor(test_.graph)) return;
    if (const int64_t over = suspicion_.unanswered_rounds(); over >= telling_rounds) {
      return mistrust(
          fmt::format("the error is over the limit in all {} rounds that zeros would fail, of {}",
                      over, rounds_));
    }
    if (constrained_ > 0) return explainer_.explain_properties(shown_run_);
    const Node& first = test_.graph.nodes.front();
    if (op_of(first).owes_only_zeros(test_.graph, first)) return;
    if (test_.may_constrain_nothing)
      throw Unsupported("the fill {} constrains nothing here", test_.fill.name);
    mistrust("zeros would have passed too");
  }

  void mistrust(std::string reason) {
    result_.status = Status::mistrusted;
    result_.cause = unconstrained_cause;
    result_.detail = std::move(reason);
  }

  bool can_run_nodes() const { return !program_.plugin().is_offline(); }

  bool ends_round() const {
    return suspicion_.state() != Suspicion::State::open || suspicion_.drifting_output() ||
           std::ranges::none_of(suspicion_.pooled(), [](const Drift& drift) {
             return drift.samples > 0 && drift.samples < Drift::least_samples;
           });
  }

  bool wants_another(const Inputs& inputs, const Observation& seen) const {
    const int64_t done = draws_ + 1;
    if (!inputs.is_random || has_empty_tensor(test_.graph)) return false;
    if (inputs.must_draw_all) return done < inputs.draws_wanted;
    if (suspicion_.state() == Suspicion::State::open) return true;
    if (!seen.drifts.empty() && rounds_ < options_.least_rounds) return true;
    if (const int64_t over = suspicion_.unanswered_rounds(); over > 0)
      return over < telling_rounds && rounds_ < max_draws;
    if (done >= max_draws) return false;
    const int64_t outputs = seen.outputs.front().count;
    if (constrained_ == 0 && outputs < 4096 && done < 8) return true;
    if (done < std::min<int64_t>(inputs.draws_wanted, 4)) return true;
    // Where eight draws and many outputs have constrained nothing, the fill does not suit the case.
    const bool is_futile = constrained_ == 0 && done >= 8 && done * outputs >= max_draws;
    return (done < inputs.draws_wanted || (constrained_ < wanted_constrained && !is_futile)) &&
           done * elements_ < cheap_elements;
  }

  void show(const Observation& seen) {
    result_.outputs = seen.outputs;
    result_.nodes = seen.nodes;
    result_.op_by_op = seen.op_by_op;
    name_kernel(program_, result_);
  }

  void show_drift_ratios() {
    const std::vector<Drift>& pooled = suspicion_.pooled();
    for (size_t i = 0; i < pooled.size(); ++i) {
      if (pooled[i].samples < Drift::least_samples && suspicion_.drifting_output() != i) continue;
      result_.outputs[i].limit_ratio = std::max(result_.outputs[i].limit_ratio, pooled[i].ratio());
    }
  }

  const Case& test_;
  Program& program_;
  const TrialOptions& options_;
  Terms terms_;
  bool by_node_;
  int64_t elements_;

  int64_t draws_ = 0;
  int64_t rounds_ = 0;
  int64_t constrained_ = 0;
  Suspicion suspicion_;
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
