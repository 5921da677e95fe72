#pragma once

#include <vector>

#include "core/contract.hpp"
#include "harness/judge/legal_errors.hpp"
#include "harness/memory/tensor_data.hpp"
#include "harness/result.hpp"
#include "reference/recipe.hpp"

namespace ulpgate {

// How far a kernel's tensor, and the replay's, lie from the fp64 chain's.
struct Drift {
  // A kernel may be this many times as far off as the replay, by RMS. The replay has the worst
  // legal accumulator, so legal kernels stay near 1 or below; a store that truncates gives 2 on
  // its own and more down a chain.
  static constexpr double allowed = 2;
  // The same for the largest single error, which has heavier tails.
  static constexpr double allowed_peak = 16;
  // With fewer samples, chance alone can reach that ratio.
  static constexpr int64_t least_samples = 256;

  int64_t samples = 0;
  int64_t open = 0;   // Elements for which the chain or the replay has no number
  double signal = 0;  // Sums of squares
  double error = 0;
  double replay_error = 0;
  double signal_peak = 0;
  double replay_peak = 0;

  void merge(const Drift& other);
  double relative_error() const;
  double relative_replay_error() const;
  // As a share of the limit.
  double ratio() const;
  bool rejects_zeros() const { return signal > allowed * allowed * replay_error; }
  bool is_proven() const { return samples >= least_samples && ratio() > 1; }
};

inline bool is_near(const OutputResult& output, const Drift& drift) {
  return output.wrong == 0 && drift.ratio() <= 1;
}

// Carrying worst-case bounds through a deep graph gives limits as large as the signal. So the graph
// is run twice here, node by node: as a pure fp64 chain, and as a replay that has only the errors
// which the contract allows. The replay's distance from the chain is the yardstick for a kernel's.
class Replay {
 public:
  // Legal kernels differ in these.
  struct Manner {
    Lean lean = Lean::down;
    bool is_fused = false;  // Then inner float tensors stay in f32
  };

  // Each draw gets other errors, or a tensor of one element would have the same luck in all.
  Replay(const Graph& graph, const Contract& contract, const Values& inputs, int64_t draw,
         Manner manner);

  // Computes the next node, and frees what no later one reads.
  void advance();
  void advance_to_end() {
    while (next_ < graph_.nodes.size()) advance();
  }

  // For a result of the last node, or an output.
  Drift drift(TensorId id, const View& got) const;
  // Finds single elements that are far off or not finite, which an RMS would miss.
  OutputResult judge(TensorId id, const View& got, const Drift& drift) const;

 private:
  struct Track {
    Values values;
    std::vector<View> views;
  };

  template <class TypeOf>
  void make_room(Track& track, const Node& node, const TypeOf& type_of) const;

  const Graph& graph_;
  const Contract& contract_;
  Contract marking_;  // Under which a NaN leaves all that follows from it open
  Manner manner_;
  Random random_;
  std::vector<std::vector<size_t>> consumers_;
  size_t next_ = 0;
  Track chain_;
  Track replay_;
};

}  // namespace ulpgate
