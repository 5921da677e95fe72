#include "cli/selftest/score.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "backends/model/zoo_escapes.hpp"
#include "cli/selftest/gates.hpp"
#include "core/text.hpp"
#include "drivers/grammar/words.hpp"
#include "harness/report/plain_text.hpp"
#include "harness/run_causes.hpp"

namespace ulpgate {
namespace {

bool is_excused(const model::Specimen& fault, const std::string& problem) {
  return std::ranges::any_of(model::known_escapes, [&](const model::Escape& escape) {
    return escape.fault == fault.name && split_words(problem).back() == escape.size;
  });
}

// A numerical fault that is "caught" by crashing is a bug in the model or in ulpgate.
bool is_false_catch(const model::Specimen& fault, const Result& result) {
  if (result.cause == own_error_cause || result.cause == bad_input_cause) return true;
  if (fault.kind == model::Kind::memory || fault.kind == model::Kind::process) return false;
  return has_broken_down(result) || result.cause == out_of_bounds_cause;
}

}  // namespace

void Scorer::add_standard(const Result& result) {
  Words words = split_words(result.repro);
  std::string fill;
  // A standard fill carries only the requirements that it can test, so those differ too.
  std::erase_if(words, [&](const std::string& word) {
    const auto [name, value] = split_option(word);
    if (name == "fill") fill = Spec::parse(value).name;
    return name == "fill" || name == "require";
  });
  auto& fills = problems_[quote_words(words)];
  if (result.status == Status::skipped) return;

  const model::Specimen& specimen = score_.specimen;
  const bool is_rejected =
      specimen.is_faulty() ? result.status == Status::failed : result.status != Status::passed;
  fills[fill] |= is_rejected;
  if (specimen.is_faulty() ? is_false_catch(specimen, result) : is_rejected) {
    score_.errors.push_back(fmt::format("wrongly rejected: {}  # {}: {}", result.repro,
                                        result.cause, one_line(result.detail)));
  }
}

void Scorer::add_ordinary(const Result& result) {
  const std::optional<GateVerdicts> verdicts = gate_verdicts(result);
  if (!verdicts) return;
  score_.pcc.add(verdicts->pcc_rejects);
  score_.allclose.add(verdicts->allclose_rejects);
}

Score Scorer::finish() && {
  const bool is_faulty = score_.specimen.is_faulty();
  for (const auto& [problem, fills] : problems_) {
    // A fault escapes through a problem that is skipped.
    if (fills.empty() && !is_faulty) continue;
    bool is_rejected = false;
    for (const auto& [fill, rejects] : fills) {
      score_.by_fill[fill].add(rejects);
      is_rejected = is_rejected || rejects;
    }
    score_.ulpgate.add(is_rejected);
    if (!is_faulty || is_rejected) continue;
    if (is_excused(score_.specimen, problem)) {
      ++score_.excused;
    } else {
      score_.errors.push_back("escaped: " + problem);
    }
  }
  if (score_.ulpgate.judged == 0) score_.errors.emplace_back("nothing was checked");
  return std::move(score_);
}

}  // namespace ulpgate
