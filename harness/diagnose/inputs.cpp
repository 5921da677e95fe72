#include <fmt/core.h>

#include <algorithm>

#include "harness/diagnose/suspect.hpp"
#include "harness/verdict/difference.hpp"

// Finds what in the inputs a failure depends on, by changing them.
namespace ulpgate {
namespace {

bool is_flushed_result(const Suspect& suspect, const Evidence& evidence) {
  return std::ranges::all_of(evidence.outputs, [&](const OutputEvidence& output) {
    const DTypeInfo& type = info(suspect.views[output.tensor].dtype);
    return std::ranges::all_of(output.wrong, [&](const Sample& sample) {
      return type.is_float && sample.got == 0 && sample.want != 0 &&
             std::abs(sample.want) - sample.bound < type.min_normal;
    });
  });
}

// An error just past the limit may be a mere rounding, whatever value it ends in.
bool is_gross(const Sample& sample) {
  return !(std::abs(sample.got - sample.want) < 4 * sample.bound);
}

std::string example_of(const Sample& sample) {
  return fmt::format("{:.9g} where {:.9g} is due", sample.got, sample.want);
}

// For a failure that goes away without the inputs that are not finite.
Cause nonfinite_cause(const Suspect& suspect) {
  const std::vector<Sample> wrong = suspect.evidence.wrong();
  const auto words = [&](std::string_view what) {
    return fmt::format("{}: {}, and the same inputs pass without their NaNs and infinities", what,
                       example_of(wrong.front()));
  };
  if (std::ranges::all_of(wrong, [](const Sample& sample) { return std::isnan(sample.got); }))
    return {"nan-invented", words("an input that is not finite turns other results into NaN")};
  const auto without_nan = suspect.with_inputs([](double x) { return std::isnan(x) ? 1 : x; });
  if (std::ranges::all_of(wrong, [](const Sample& sample) { return std::isnan(sample.want); }) ||
      (without_nan && suspect.passes_on(*without_nan)))
    return {"nan-lost", words("a NaN is lost")};
  return {"inf-mishandled", words("an infinity is mishandled")};
}

bool same_samples(const OutputEvidence& output, const std::vector<Sample>& samples,
                  const Values& run) {
  return std::ranges::all_of(samples, [&](const Sample& sample) {
    return is_same(run[output.tensor]->view().get(sample.index), sample.got);
  });
}

// The sign changes, so that a sum which merely stalls gives another result.
std::optional<Values> with_other_values(const Suspect& suspect, TensorId id) {
  const DTypeInfo& type = info(suspect.views[id].dtype);
  const auto change = [&](double x) {
    return type.lowest < 0 ? -1 - x / 2 : type.is_float ? 2 * x : type.max - x;
  };
  return suspect.with_inputs(change, id);
}

Cause unread(const Tensor& input) {
  return {"input-ignored", fmt::format("{} is not read, or is kept from an earlier call: other "
                                       "values in it give the same outputs",
                                       input.name)};
}

// A lost term, or a division by infinity, also gives zero for a subnormal. It goes on doing so when
// the inputs grow, or it spoils ordinary results.
bool spares_normal_values(const Suspect& suspect) {
  if (!suspect.has_fresh_run()) return true;
  if (!is_flushed_result(suspect, suspect.fresh(0).evidence)) return false;
  const TensorId result = suspect.evidence.first_wrong().tensor;
  const auto is_lost = [least = info(suspect.views[result].dtype).min_normal](const Sample& s) {
    return s.got == 0 && std::abs(s.want) - s.bound >= least;
  };
  return std::ranges::none_of(suspect.graph.of_kind(TensorKind::input), [&](TensorId id) {
    const DTypeInfo& type = info(suspect.views[id].dtype);
    if (!is_wide_float(suspect.views[id].dtype)) return false;
    const auto grow = [&](double x) { return std::abs(x) < 1 ? std::ldexp(x, type.precision) : x; };
    const auto inputs = suspect.with_inputs(grow, id);
    if (!inputs) return false;
    const Suspect grown(suspect.program, suspect.terms, suspect.program.run(*inputs));
    return std::ranges::any_of(grown.evidence.wrong(), is_lost);
  });
}

// A variance that overflows hides src and scale too, but only on large inputs.
bool is_ignored_on_fresh_inputs(const Suspect& suspect, TensorId id) {
  if (!suspect.has_fresh_run()) return true;
  const Suspect& fresh = suspect.fresh(0);
  const auto inputs = with_other_values(fresh, id);
  if (!inputs) return true;
  const Values run = suspect.program.run(*inputs);
  const TensorId result = suspect.evidence.first_wrong().tensor;
  return std::ranges::all_of(fresh.evidence.outputs, [&](const OutputEvidence& output) {
    return output.tensor != result ||
           (same_samples(output, output.wrong, run) && same_samples(output, output.right, run));
  });
}

}  // namespace

Explanation flushed_subnormals(const Suspect& suspect) {
  // A store that truncates also gives zero below the smallest subnormal.
  const OutputEvidence& output = suspect.evidence.first_wrong();
  const auto is_telling = [least = info(suspect.views[output.tensor].dtype).least](
                              const Sample& s) { return std::abs(s.want) >= least && is_gross(s); };
  if (is_flushed_result(suspect, suspect.evidence) &&
      std::ranges::any_of(output.wrong, is_telling) && spares_normal_values(suspect)) {
    return Cause{"subnormals-flushed", "subnormal results are stored as zero: " +
                                           example_of(suspect.evidence.wrong().front())};
  }
  Values flushed = suspect.values;
  for (const TensorId id : suspect.graph.of_kind(TensorKind::input)) {
    const DType dtype = suspect.views[id].dtype;
    const auto flush = [least = info(dtype).min_normal](double x) {
      return std::abs(x) < least ? std::copysign(0.0, x) : x;
    };
    if (!info(dtype).is_float || suspect.terms.contract.may_flush(dtype)) continue;
    if (const auto changed = suspect.with_inputs(flush, id)) flushed[id] = (*changed)[id];
  }
  if (flushed == suspect.values ||
      !is_flushed_result(suspect, Suspect(suspect.program, suspect.terms, flushed).evidence) ||
      !spares_normal_values(suspect))
    return std::nullopt;
  return Cause{"subnormals-flushed",
               "subnormal inputs are read as zero: taken so, the outputs are right"};
}

Explanation huge_inputs(const Suspect& suspect) {
  const OutputEvidence& output = suspect.evidence.first_wrong();
  double huge = info(DType::f32).max;
  for (const Port& port : suspect.node.inputs) {
    const DTypeInfo& type = info(suspect.views[port.tensor].dtype);
    if (type.is_float) huge = smaller(huge, binade(type.max));
  }
  const auto inputs =
      suspect.with_inputs([=](double x) { return std::isinf(x) ? std::copysign(huge, x) : x; });
  if (!inputs) return std::nullopt;
  const Suspect finite(suspect.program, suspect.terms, suspect.program.run(*inputs));
  if (finite.evidence.wrong_count() != suspect.evidence.wrong_count() ||
      !same_samples(output, output.wrong, finite.values))
    return std::nullopt;
  Explanation found = known_fault(finite);
  if (!found) found = special_inputs(finite);
  if (!found || found->code.starts_with("nan-")) return std::nullopt;
  return Cause{found->code, "large values fail as the infinities do: " + found->words};
}

Explanation special_inputs(const Suspect& suspect) {
  const auto passes_with = [&](const auto& change) {
    const std::optional<Values> inputs = suspect.with_inputs(change);
    return inputs && suspect.passes_on(*inputs);
  };
  const std::vector<Sample> wrong = suspect.evidence.wrong();
  const auto is_nonfinite = [](const Sample& sample) { return !is_finite(sample.got); };
  // A small error in a finite result may come and go with any change of the inputs.
  const auto is_slight = [](const Sample& sample) {
    return std::abs(sample.got - sample.want) < std::abs(sample.want) / 4;
  };
  if (std::ranges::all_of(wrong, is_slight)) return std::nullopt;
  if (passes_with([](double x) { return is_finite(x) ? x : 1; })) return nonfinite_cause(suspect);

  const auto invented = std::ranges::find_if(wrong, is_nonfinite);
  if (invented == wrong.end()) return std::nullopt;
  if (passes_with([](double x) { return is_finite(x) && std::abs(x) > 0x1p-126 ? x : 1; })) {
    return Cause{"nan-invented", fmt::format("a zero gives {}, and the same inputs pass without "
                                             "their zeros and infinities",
                                             example_of(*invented))};
  }
  if (!passes_with([](double x) { return std::abs(x) <= 16 ? x : 1; })) return std::nullopt;
  return Cause{"overflow",
               fmt::format("a step of the formula leaves the range on finite input: {}, and the "
                           "same inputs pass without their large values",
                           example_of(*invented))};
}

Explanation ignored_input(const Suspect& suspect) {
  const OutputEvidence& output = suspect.evidence.first_wrong();
  const DType dtype = suspect.views[output.tensor].dtype;
  // Many inputs give a zero, or an end of the range.
  const auto is_telling = [&](const Sample& sample) {
    return sample.got != 0 && sample.got > info(dtype).lowest && sample.got < info(dtype).max &&
           is_gross(sample);
  };
  if (2 * output.wrong_count < suspect.views[output.tensor].count() ||
      std::ranges::none_of(output.wrong, is_telling))
    return std::nullopt;
  for (const TensorId id : suspect.graph.of_kind(TensorKind::input)) {
    const auto inputs = with_other_values(suspect, id);
    if (!inputs) continue;
    const Values run = suspect.program.run(*inputs);
    if (!same_samples(output, output.wrong, run) || !same_samples(output, output.right, run))
      continue;
    // The input must have mattered.
    const std::vector<Sample> due = Suspect(suspect.program, suspect.terms, run).evidence.wrong();
    const auto is_alike = [&](const Sample& a, const Sample& b) {
      return output.rule.accepts(a.want, a.bound + b.bound, round_to(dtype, b.want));
    };
    if (std::ranges::equal(due, suspect.evidence.wrong(), is_alike) ||
        !is_ignored_on_fresh_inputs(suspect, id))
      continue;
    return unread(suspect.graph.tensors[id]);
  }
  return std::nullopt;
}

Explanation varies_by_run(const Suspect& suspect) {
  const OutputEvidence& output = suspect.evidence.first_wrong();
  const Values again = suspect.program.run(suspect.values);
  if (same_samples(output, output.wrong, again) || !suspect.fits(again)) return std::nullopt;
  // A run of another shape, such as a corner, may have driven out what the kernel had kept.
  for (const TensorId id : suspect.graph.of_kind(TensorKind::input)) {
    const auto inputs = with_other_values(suspect, id);
    if (!inputs) continue;
    const Values run = suspect.program.run(*inputs);
    const Difference difference(run[output.tensor]->view(), again[output.tensor]->view());
    if (difference.count == 0 && !suspect.fits(run)) return unread(suspect.graph.tensors[id]);
  }
  return Cause{"intermittent", "the same inputs pass in another run"};
}

}  // namespace ulpgate
