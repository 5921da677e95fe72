#pragma once

#include <optional>
#include <span>
#include <vector>

#include "harness/judge/replay.hpp"

namespace ulpgate {

// Weighs the replay's verdict over draws. In an ill-conditioned graph a few elements rule both the
// kernel's error and the replay's, so one draw can go far over the limit by chance. A fault goes
// over it every time. So the case is drawn until a round is within the limit, or chance is no
// explanation.
class Suspicion {
 public:
  enum class State : uint8_t { cleared, open, proven };

  // Draws are pooled into a round until it has enough samples, for as long as `may_pool`. Without
  // `may_redraw`, this draw decides.
  void add(std::span<const Drift> drifts, std::span<const OutputResult> outputs, bool may_pool,
           bool may_redraw);

  State state() const { return state_; }
  // The last round, one per output.
  const std::vector<Drift>& pooled() const { return pooled_; }
  // An output that is over the limit in that round.
  std::optional<size_t> drifting_output() const { return drifting_; }
  // The elements, of rounds within the limit, in which a zero would have been wrong.
  int64_t constrained() const;
  // Of the outputs that passed no round which zeros would fail, the most such rounds that one had.
  int64_t unanswered_rounds() const;

 private:
  struct Record {  // Of one output
    int64_t constrained_in_round = 0;
    int64_t constrained = 0;
    int64_t rounds_over = 0;
  };

  // Returns the error as a multiple of the replay's if the output is over the limit, or else 0.
  double add_output(size_t index, const Drift& draw, const OutputResult& output, bool may_pool,
                    bool may_redraw);

  State state_ = State::cleared;
  std::vector<Drift> pooled_;
  std::vector<Record> records_;
  std::optional<size_t> drifting_;
  bool is_pooling_ = false;
  // Rounds that are drawn to answer an earlier one prove no fault, or chance would get many tries.
  bool is_following_up_ = false;
  double chance_ = 1;
};

}  // namespace ulpgate
