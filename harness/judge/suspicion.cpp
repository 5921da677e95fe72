#include "harness/judge/suspicion.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace ulpgate {
namespace {

constexpr double no_explanation = 1e-5;
// No single round is taken as less likely than this, so a failure always needs two.
constexpr double least_chance = 1e-3;

// At worst one error rules each side. Their ratio then has Cauchy's distribution, with this tail.
double chance_of(double ratio) { return std::max(2 / (std::numbers::pi * ratio), least_chance); }

// One draw of a few elements may have a tiny yardstick by luck, so the round's largest counts.
bool has_outlier(const OutputResult& output, const Drift& draw, const Drift& round) {
  const double peak = Drift::allowed_peak * round.replay_peak;
  return output.wrong > 0 && (std::isinf(output.limit_ratio) || draw.error > peak * peak);
}

}  // namespace

double Suspicion::add_output(size_t index, const Drift& draw, const OutputResult& output,
                             bool may_pool, bool may_redraw) {
  Drift& round = pooled_[index];
  Record& record = records_[index];
  round.merge(draw);
  record.constrained_in_round += output.constrained;
  double excess = has_outlier(output, draw, round) ? Drift::allowed_peak * output.limit_ratio : 0;
  const bool is_short = round.samples > 0 && round.samples < Drift::least_samples;
  if (is_short && may_pool && may_redraw) {
    is_pooling_ = true;
  } else if (may_redraw || !is_short) {
    if (round.ratio() > 1) {
      excess = std::max(excess, Drift::allowed * round.ratio());
      drifting_ = index;
    }
    if (round.rejects_zeros())
      record.constrained_in_round = std::max(record.constrained_in_round, round.samples);
  }
  if (excess > 0 && record.constrained_in_round > 0) {
    ++record.rounds_over;
    record.constrained_in_round = 0;
  }
  return excess;
}

void Suspicion::add(std::span<const Drift> drifts, std::span<const OutputResult> outputs,
                    bool may_pool, bool may_redraw) {
  records_.resize(drifts.size());
  if (!is_pooling_) {
    pooled_.assign(drifts.size(), {});
    for (Record& record : records_) record.constrained_in_round = 0;
  }
  is_pooling_ = false;
  drifting_.reset();
  double worst = 0;
  for (size_t i = 0; i < drifts.size(); ++i)
    worst = std::max(worst, add_output(i, drifts[i], outputs[i], may_pool, may_redraw));
  if (worst > 0) is_pooling_ = false;
  if (worst > 0 && !is_following_up_) {
    chance_ *= chance_of(worst);
    state_ = chance_ < no_explanation || !may_redraw ? State::proven : State::open;
  } else if (is_pooling_) {
    state_ = State::open;
  } else {
    state_ = State::cleared;
    chance_ = 1;
    for (Record& record : records_) record.constrained += record.constrained_in_round;
    is_following_up_ = unanswered_rounds() > 0;
  }
}

int64_t Suspicion::constrained() const {
  int64_t count = 0;
  for (const Record& record : records_) count += record.constrained;
  return count;
}

int64_t Suspicion::unanswered_rounds() const {
  int64_t most = 0;
  for (const Record& record : records_) {
    if (record.constrained == 0) most = std::max(most, record.rounds_over);
  }
  return most;
}

}  // namespace ulpgate
