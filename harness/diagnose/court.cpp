#include "harness/diagnose/court.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace ulpgate {
namespace {

// A rounding on the way can fall the other way in the kernel, so one sample in ten may miss.
bool agrees(const Suspect& run, const Claim& claim) {
  const Fits fits = claim.test(run);
  const auto most_fit = [&](const OutputEvidence& output, const std::vector<Sample>& samples) {
    size_t misses = 0;
    return std::ranges::all_of(samples, [&](const Sample& sample) {
      return fits(output, sample) || ++misses <= samples.size() / 10;
    });
  };
  return std::ranges::all_of(run.evidence.outputs, [&](const OutputEvidence& output) {
    return most_fit(output, output.wrong) && (claim.is_local || most_fit(output, output.right));
  });
}

// The legal bound of a long sum leaves room for many claims, but few kernels use much of it. So
// claims are ranked by the samples that they fit within a small part of it.
struct Score {
  int64_t samples = 0;
  int64_t by_claim = 0;
  int64_t by_reference = 0;
  int64_t open = 0;  // Where the claim would fit a value that is absurd

  void add(const Suspect& run, const Claim& claim) {
    const Fits fits = claim.test(run);
    for (const OutputEvidence& output : run.evidence.outputs) {
      for (const auto* list : {&output.wrong, &output.right}) {
        for (Sample sample : *list) {
          sample.bound /= 32;
          sample.leeway /= 256;
          const bool is_plain = output.rule.accepts(sample.want, sample.bound, sample.got);
          ++samples;
          by_reference += is_plain ? 1 : 0;
          by_claim += (is_plain && claim.is_local) || fits(output, sample) ? 1 : 0;
          sample.got = is_finite(sample.want) ? 1234.5 * (std::abs(sample.want) + 1) : 1234.5;
          open += fits(output, sample) ? 1 : 0;
        }
      }
    }
  }
};

// Nothing for a claim that is refuted.
std::optional<Score> hear(const Suspect& suspect, const Claim& claim) {
  if (!agrees(suspect, claim)) return std::nullopt;
  Score score;
  for (int64_t draw = 0; draw < suspect.fresh_draws(); ++draw) {
    if (!agrees(suspect.fresh(draw), claim)) return std::nullopt;
    score.add(suspect.fresh(draw), claim);
  }
  score.add(suspect, claim);
  if (score.by_claim < score.by_reference || 4 * score.open > 3 * score.samples ||
      (claim.confirm && !claim.confirm()))
    return std::nullopt;
  return score;
}

}  // namespace

Fits fits_of(const Predict& predict) {
  return [predict](const OutputEvidence& output, const Sample& sample) {
    const auto [value, slack] = predict(output.role, sample.index);
    if (slack == infinity) return true;
    if (!is_finite(value)) {
      // A fault that overflows may end in either infinity or in NaN.
      return (!is_finite(sample.got) && !is_same(value, sample.want)) ||
             output.rule.accepts(value, std::isnan(sample.bound) ? sample.bound : 0, sample.got);
    }
    // The legal bound was derived for another value, which may be far smaller or not finite.
    const double change = is_finite(sample.want) ? std::abs(value - sample.want) * sample.leeway
                                                 : (std::abs(value) + 1) / 256;
    return output.rule.accepts(value, larger(sample.bound, slack) + change, sample.got);
  };
}

Explanation best_claim(const Suspect& suspect, std::span<const Claim> claims) {
  const Claim* best = nullptr;
  int64_t to_beat = -1;
  for (const Claim& claim : claims) {
    const std::optional<Score> score = hear(suspect, claim);
    if (!score || score->by_claim <= to_beat) continue;
    best = &claim;
    to_beat = score->by_claim + score->samples / 32;
    if (to_beat >= score->samples) break;
  }
  if (best == nullptr) return std::nullopt;
  return Cause{best->cause.code, fmt::format("{}, which gives the wrong values ({} sampled)",
                                             best->cause.words, suspect.evidence.wrong().size())};
}

}  // namespace ulpgate
