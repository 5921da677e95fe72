#pragma once

#include "harness/verdict/chain.hpp"

namespace ulpgate {

// A run through a graph with errors that the contract allows. Its distance from the chain is a
// sample of what a correct kernel's may be.
class Replay {
 public:
  static constexpr int64_t quiet = -1;  // As a number: see Manner::is_quiet

  // `chain` must have passed each node before this does.
  Replay(const Graph& graph, const Contract& contract, const Fp64Chain& chain, int64_t number,
         double gain = 1);

  // Computes the next node, and frees what the one before it was the last to read.
  void advance();
  void advance_to_end() {
    while (next_ < graph_.nodes.size()) advance();
  }

  // For a result of the last node.
  const View& view(TensorId id) const { return track_.views[id]; }
  // An output, before its store.
  const View& unrounded(TensorId id) const;

  // Runs two replays whose errors are magnified and opposed. They cross any jump that a legal
  // kernel may reach, and where they lie on two sides of a pole, the result is open.
  static constexpr double probe_gain = 8;
  static void probe(Replay& up, Replay& down);

 private:
  const Graph& graph_;
  Contract contract_;  // Under which a NaN leaves all that follows from it open
  const Fp64Chain& chain_;
  int64_t number_;
  double gain_;
  std::vector<std::vector<size_t>> consumers_;
  size_t next_ = 0;
  Track track_;
  Values unrounded_;
  Values roundings_;  // Of the last node, in a probe
};

}  // namespace ulpgate
