#pragma once

#include <optional>
#include <vector>

#include "harness/result.hpp"
#include "harness/verdict/direct.hpp"
#include "harness/verdict/replay.hpp"

namespace ulpgate {

// The RMS of a tensor's difference from the chain's, relative to the chain's own.
double relative_distance(const View& tensor, const View& chain);

// The verdict on a deep graph. Worst-case bounds would be as large as the signal there, so the
// expected error comes from replays.
class DeepJudge {
 public:
  DeepJudge(const Graph& graph, const Terms& terms, const Values& inputs);
  DeepJudge(const DeepJudge&) = delete;
  DeepJudge& operator=(const DeepJudge&) = delete;

  // Takes the chain and the first replay past the next node, for those who want to see each.
  void advance();
  const Fp64Chain& chain() const { return chain_; }
  const Replay& first_replay() const { return first_; }

  // `values` holds the kernel's outputs. Few replays may give too small an expected error, so it is
  // refined in stages, on the same inputs and outputs. An output fails if it does so at every
  // stage.
  std::vector<OutputResult> judge(const Values& values);

 private:
  std::vector<OutputResult> judge_past_certain_nodes(const Values& values) const;

  const Graph& graph_;
  const Contract& contract_;
  bool is_hasty_;
  Fp64Chain chain_;
  Replay first_;
};

}  // namespace ulpgate
