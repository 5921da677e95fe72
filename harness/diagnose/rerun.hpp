#pragma once

#include <functional>
#include <span>

#include "core/float_math.hpp"
#include "harness/run/observe.hpp"
#include "reference/estimate.hpp"

// What the searches in a fused part share: the reference with one thing changed, and how near the
// kernel's outputs come to it.
namespace ulpgate {

struct Distance {
  int64_t mismatches = 0;  // Where only one side is finite
  double sum = 0;          // Of the others' differences, beyond the rounding of the store

  // Of the outputs in `run` from those in `reference`.
  Distance(const Graph& graph, const Values& run, const Values& reference);

  bool is_below(const Distance& other, double factor) const;
  bool is_far_below(const Distance& other) const { return is_below(other, 4); }
};

// What is left of `got - want` without the half step that a store may add.
double beyond_store(const Grid& grid, double got, double want);

// The reference's values of every tensor, on the inputs of one run.
class Rerun {
 public:
  enum class Floats : uint8_t { rounded, wide };
  // Computes a node into the context's views.
  using Step = std::function<void(const Context&, const Node&)>;

  Rerun(const Graph& graph, const Contract& contract, Values run, Floats floats);

  const Values& values() const { return values_; }
  // The values if `step` computes those nodes. Only what follows from them is computed again.
  // `graph` may differ from the first in the types of their results.
  Values with(const Graph& graph, std::span<const size_t> nodes, const Step& step) const;

 private:
  void compute(const Graph& graph, const Node& node, const Step& step, Values& values) const;

  const Contract& contract_;
  Floats floats_;
  Values values_;
};

// The inputs of `run`, with normal values times `scale` in the free floats. Masks, labels and
// constants stay.
Values fresh_inputs(const Program& program, const Contract& contract, const Values& run,
                    double scale = 1);

bool passes(const Graph& graph, const Contract& contract, const Values& run);

}  // namespace ulpgate
