#pragma once

#include <functional>
#include <vector>

#include "core/contract.hpp"
#include "harness/memory/tensor_data.hpp"
#include "reference/estimate.hpp"

namespace ulpgate {

// The tensors of one run through a graph.
struct Track {
  Values values;
  std::vector<View> views;

  explicit Track(const Values& given) : values(given), views(views_of(given)) {}
  void set(TensorId id, const std::shared_ptr<TensorData>& data);
  const View& make(const Graph& graph, TensorId id, DType dtype);
};

// Computes a graph in fp64, node by node, and keeps what all replays have in common. A tensor is
// certain if every legal kernel has the same values there.
class Fp64Chain {
 public:
  Fp64Chain(const Graph& graph, const Contract& contract, const Values& inputs);

  // Computes the next node, and frees what the one before it was the last to read.
  void advance();
  void advance_to_end() {
    while (next_ < graph_.nodes.size()) advance();
  }

  // For a result of the last node, or an output.
  const View& view(TensorId id) const { return track_.views[id]; }
  // The inputs, and those certain tensors that are outputs or that an uncertain node reads.
  const Values& certain() const { return certain_; }
  bool is_certain(const Node& node) const { return is_certain_[node.dst()]; }
  // Sends a node's estimates again, if its inputs are certain. Returns whether they are.
  bool recall(const Node& node, std::span<Sink* const> sinks) const;

 private:
  void release_before(size_t index);

  const Graph& graph_;
  const Contract& contract_;
  std::vector<std::vector<size_t>> consumers_;
  size_t next_ = 0;
  Track track_;
  std::vector<bool> is_certain_;
  Values certain_;
  Values recalled_values_;
  Values recalled_noise_;
};

}  // namespace ulpgate
