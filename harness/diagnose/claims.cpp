#include <fmt/core.h>

#include <algorithm>

#include "harness/diagnose/adder.hpp"
#include "harness/diagnose/court.hpp"
#include "harness/diagnose/rerun.hpp"

// The claims that an op makes, and those that hold for any op that adds.
namespace ulpgate {
namespace {

Claim claim_of(Miscount miscount, int64_t terms, bool is_local) {
  const int64_t count = miscount.end - miscount.first;
  const std::string which =
      count == 1 ? (miscount.end == terms ? "the last term is"
                                          : fmt::format("term {} of {} is", miscount.first, terms))
                 : fmt::format("terms {}-{} of {} are", miscount.first, miscount.end - 1, terms);
  return {miscount.times == 0 ? Cause{"lost-term", which + " missing"}
                              : Cause{"doubled-term", which + " added twice"},
          [miscount](const Suspect& run) {
            return fits_of(run.rig->miscounted(run.context, run.node, miscount));
          },
          is_local};
}

// The ends of a sum, where loops go wrong.
std::vector<Miscount> usual_miscounts(int64_t n) {
  std::vector<Miscount> list{{n - 1, n, 0}, {0, 1, 0}, {n - 1, n, 2}, {0, 1, 2}};
  for (const int64_t width : vector_widths) {
    if (n <= width || n % width == 0) continue;
    list.push_back({n - n % width, n, 0});
    list.push_back({n - width, n - n % width, 2});
  }
  return list;
}

// Whether a lone term is miscounted so, where the op can show that.
bool is_seen_alone(const Suspect& suspect, Miscount miscount) {
  if (suspect.rig->result.empty() || suspect.rig->is_positive) return true;
  return std::nearbyint(Adder(suspect.program, *suspect.rig).sum({{miscount.first, 1}})) ==
         miscount.times;
}

bool is_borne_out(const Suspect& suspect, const Hypothesis& hypothesis) {
  const auto passes_after = [&](const auto& edit) {
    Values inputs = suspect.values;
    for (const TensorId id : suspect.graph.of_kind(TensorKind::input))
      inputs[id] = suspect.copy_of(id, suspect.views[id]);
    edit(views_of(inputs));
    return suspect.passes_on(inputs);
  };
  return (!hypothesis.cure || passes_after(hypothesis.cure)) &&
         (!hypothesis.trigger || !passes_after(hypothesis.trigger));
}

// The median relative error of the samples, beyond the rounding of the store.
double usual_error(const Suspect& run, TensorId id, bool only_wrong) {
  const auto output = std::ranges::find(run.evidence.outputs, id, &OutputEvidence::tensor);
  std::vector<Sample> samples = output->wrong;
  if (!only_wrong) samples.insert(samples.end(), output->right.begin(), output->right.end());
  const Grid grid(run.views[id].dtype);
  std::vector<double> errors;
  for (const Sample& sample : samples) {
    const double error = std::abs(beyond_store(grid, sample.got, sample.want) / sample.want);
    if (is_finite(error)) errors.push_back(error);
  }
  std::ranges::sort(errors);
  return errors.empty() ? 0 : errors[errors.size() / 2];
}

// Where a fill leaves few terms of a long sum alive, a lost one changes all results by one factor.
// A factor that is wrong in itself is about as wrong on random inputs, though their limit may hide
// it.
bool is_factor_as_wrong_afresh(const Suspect& suspect) {
  if (!suspect.rig || suspect.rig->terms <= 1024 || suspect.fresh_draws() == 0) return true;
  const TensorId id = suspect.evidence.first_wrong().tensor;
  for (int64_t draw = 0; draw < suspect.fresh_draws(); ++draw) {
    if (16 * usual_error(suspect.fresh(draw), id, false) >= usual_error(suspect, id, true))
      return true;
  }
  return false;
}

// Finds by bisection a run of terms that one sum does not add once each.
std::optional<Miscount> measure_miscount(const Adder& adder) {
  const auto is_off = [&](int64_t first, int64_t end) {
    std::vector<Term> terms;
    double due = 0;
    for (int64_t k = first; k < end; ++k) {
      // The total stays small, so that a narrow result still shows one term.
      const auto size = static_cast<double>(1 + Random{1}.below(7, k));
      terms.push_back({k, due > 0 ? -size : size});
      due += terms.back().value;
    }
    return !(std::abs(adder.sum(terms) - due) < 0.5);
  };
  const auto times_of = [&](int64_t k) { return std::nearbyint(adder.sum({{k, 1}})); };
  const int64_t n = adder.terms();
  if (!is_off(0, n) && times_of(n - 1) == 1) return std::nullopt;
  const int64_t found = first_where(0, n - 1, [&](int64_t k) { return is_off(0, k + 1); });
  const double times = times_of(found);
  if (times != 0 && times != 2) return std::nullopt;
  const auto is_alike = [&](int64_t k) { return k >= 0 && k < n && times_of(k) == times; };
  const int64_t first = is_alike(found - 1) ? first_where(0, found, is_alike) : found;
  const int64_t end = is_alike(found + 1)
                          ? first_where(found + 1, n, [&](int64_t k) { return !is_alike(k); })
                          : found + 1;
  return Miscount{first, end, static_cast<int>(times)};
}

}  // namespace

Explanation known_fault(const Suspect& suspect) {
  std::vector<Claim> claims;
  if (suspect.rig) {
    for (const Miscount miscount : usual_miscounts(suspect.rig->terms)) {
      claims.push_back(claim_of(miscount, suspect.rig->terms, false));
      claims.back().confirm = [&suspect, miscount] { return is_seen_alone(suspect, miscount); };
    }
  }
  const Op& op = op_of(suspect.node);
  const std::vector<Hypothesis> own = op.hypotheses(suspect.context, suspect.node);
  for (size_t i = 0; i < own.size(); ++i) {
    const auto test = [&, i](const Suspect& run) {
      const Predict predict =
          &run == &suspect ? own[i].predict : op.hypotheses(run.context, run.node).at(i).predict;
      return fits_of(through_epilogue(run.context, run.node, predict));
    };
    const auto confirm = [&, i] {
      // A narrower store would hide the factor on random inputs.
      const bool is_factor = own[i].cause.code == "inexact-factor" &&
                             suspect.graph.dst(suspect.node).dtype == DType::f32;
      return is_borne_out(suspect, own[i]) && (!is_factor || is_factor_as_wrong_afresh(suspect));
    };
    claims.push_back({own[i].cause, test, own[i].is_local, confirm});
  }
  std::ranges::move(store_claims(suspect), std::back_inserter(claims));
  return best_claim(suspect, claims);
}

Explanation stray_miscount(const Suspect& suspect) {
  const OutputEvidence& output = suspect.evidence.first_wrong();
  if (!suspect.rig || suspect.rig->is_positive || suspect.rig->result != output.role ||
      suspect.graph.element_total() > 1 << 22)
    return std::nullopt;
  const Adder adder(suspect.program, *suspect.rig, output.wrong.front().index);
  const std::optional<Miscount> miscount = measure_miscount(adder);
  if (!miscount || miscount->end - miscount->first == adder.terms()) return std::nullopt;
  return best_claim(suspect, std::vector{claim_of(*miscount, adder.terms(), true)});
}

Explanation constant_error(const Suspect& suspect) {
  std::vector<Sample> wrong = suspect.evidence.first_wrong().wrong;
  std::erase_if(wrong, [](const Sample& sample) { return !is_finite(sample.got - sample.want); });
  if (wrong.size() < 3) return std::nullopt;
  const auto size = [](const Sample& sample) { return std::abs(sample.want); };
  const auto [least, most] = std::ranges::minmax(wrong, {}, size);
  if (least.want == most.want) return std::nullopt;
  const auto claim = [](const Cause& cause, double factor, double offset) {
    const auto fits = [=](const OutputEvidence& output, const Sample& sample) {
      const auto predict = [&](std::string_view, int64_t) {
        return Prediction{sample.want * factor + offset};
      };
      return fits_of(predict)(output, sample);
    };
    return Claim{cause, [fits](const Suspect&) { return Fits(fits); }};
  };
  const double offset = least.got - least.want;
  const double factor = most.got / most.want;
  // A store that always rounds one way would pass for either.
  const Grid grid(suspect.views[suspect.evidence.first_wrong().tensor].dtype);
  std::vector<Claim> claims;
  if (std::abs(offset) >= grid.gap(least.want)) {
    claims.push_back(claim(
        {"constant-offset", fmt::format("every result is off by {:+.6g}", offset)}, 1, offset));
  }
  if (std::abs(most.got - most.want) >= grid.gap(most.want)) {
    claims.push_back(
        claim({"constant-factor", fmt::format("every result is {:.7g} times its value", factor)},
              factor, 0));
    claims.back().confirm = [&] { return is_factor_as_wrong_afresh(suspect); };
  }
  return best_claim(suspect, claims);
}

}  // namespace ulpgate
