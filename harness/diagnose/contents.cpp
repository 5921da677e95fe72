#include <fmt/core.h>

#include <algorithm>

#include "harness/diagnose/suspect.hpp"

// Faults that depend on what an output's memory held before.
namespace ulpgate {
namespace {

Values run_over(const Suspect& suspect, double old) {
  const View constant{DType::f64, {1}, {1}, reinterpret_cast<std::byte*>(&old)};
  Values contents(suspect.values.size());
  for (const TensorId id : suspect.graph.of_kind(TensorKind::output)) {
    contents[id] = suspect.copy_of(id, constant);
    contents[id]->publish();
  }
  return suspect.program.backend().prepare(suspect.program.graph())->run(suspect.values, contents);
}

}  // namespace

Explanation old_contents(const Suspect& suspect) {
  const OutputEvidence& output = suspect.evidence.first_wrong();
  const View& got = suspect.views[output.tensor];
  const std::string& name = suspect.graph.tensors[output.tensor].name;
  const auto all_wrong = [&](const auto& holds) {
    return std::ranges::all_of(output.wrong, holds);
  };
  // Poison is a NaN, and so is whatever is computed from it.
  if (info(got.dtype).has_nan && !all_wrong([](const Sample& s) { return std::isnan(s.got); }))
    return std::nullopt;
  const Values zeroed = run_over(suspect, 0);
  const auto holds = [&](const Values& run, double value) {
    return all_wrong(
        [&](const Sample& s) { return run[output.tensor]->view().get(s.index) == value; });
  };
  if (all_wrong([&](const Sample& s) { return is_poison(got, s.index); }) && holds(zeroed, 0) &&
      holds(run_over(suspect, 1), 1)) {
    return Cause{"unwritten", fmt::format("elements are never written: in further runs they kept "
                                          "whatever {} held before",
                                          name)};
  }
  if (!suspect.fits(zeroed)) return std::nullopt;
  return Cause{"old-dst", fmt::format("the old contents of {0} leak into the result: it is right "
                                      "when {0} starts as zeros",
                                      name)};
}

Explanation in_place(const Suspect& suspect) {
  Graph apart = suspect.program.graph();
  for (Tensor& tensor : apart.tensors) tensor.stored_in.reset();
  if (apart == suspect.program.graph()) return std::nullopt;
  if (!suspect.fits(Program(suspect.program.backend(), apart).run(suspect.values)))
    return std::nullopt;
  return Cause{"in-place",
               "it is wrong only in place: with a dst of its own, the same inputs pass"};
}

}  // namespace ulpgate
