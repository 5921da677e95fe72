#pragma once

#include <functional>
#include <span>
#include <vector>

#include "core/walk.hpp"
#include "reference/op.hpp"

namespace ulpgate {

// Pointwise ops compute in f32, whatever the accumulator.
constexpr double f32_unit = 0x1p-24;
constexpr double f32_min_normal = 0x1p-126;

// The most that holding `value` in f32 changes it, underflow aside.
inline double f32_rounding(double value) {
  return static_cast<float>(value) == value ? 0 : f32_unit * std::abs(value);
}

// The most that an f32 result loses where it underflows.
inline double f32_underflow(const Contract& contract) {
  return contract.may_flush_subnormals ? f32_min_normal : 0x1p-149;
}

// No op owes the sign of a zero, so a pole at a computed zero may be either infinity.
inline bool is_computed(const Graph& graph, const Node& node, std::string_view role) {
  return node.input(role) && graph.input(node, role).kind != TensorKind::input;
}

// `view` with each element repeated to fill `dims`, and walked with the axes in `order`.
View stretched_in_order(const View& view, const Dims& dims, const Dims& order);

// Stored values are exact, but a subnormal that may be read as zero is uncertain by its own size.
void load_estimates(const View& view, bool may_flush, int64_t first, int64_t count,
                    EstimateStrip& out);
void load_estimates(const Walk& walk, bool may_flush, int64_t first, int64_t count,
                    EstimateStrip& out);

// An op whose every output element depends on one element of each input. It can take inputs that
// are themselves uncertain, so it can follow another op inside a fused kernel.
class PointwiseOp : public Op {
 public:
  // Fills `count` elements of `out`, from one Estimates per input. The bound leaves out the last
  // rounding, so it is 0 for one IEEE operation on exact inputs.
  using Formula =
      std::function<void(std::span<const Estimates> in, int64_t count, EstimateStrip& out)>;

  static constexpr size_t max_operands = 3;

  using Op::Op;
  virtual Formula formula(const Context& context, const Node& node) const = 0;

  // The inputs broadcast together, in the type of `src`.
  TensorType infer(const Graph& graph, const Node& node, std::string_view role) const override;
  void evaluate(const Context& context, const Node& node, std::span<Sink* const> sinks) const final;
};

inline bool is_pointwise(const Node& node) {
  return dynamic_cast<const PointwiseOp*>(&op_of(node)) != nullptr;
}

// Carries a tensor's estimates on through pointwise nodes, widening the bounds by what each node
// and each edge between them may add. Every node is evaluated in the shape of the last.
class Epilogue : public Sink {
 public:
  // Without a `source`, the nodes read views alone and take() ignores its estimates.
  Epilogue(const Context& context, std::optional<TensorId> source,
           std::span<const Node* const> nodes);

  // Sends the estimates of the source or of a node's result to `sink` as well.
  void tap(TensorId tensor, Sink* sink);

  // Without a source: evaluates every element.
  void run();

  void open(const Dims& order) override;
  void take(int64_t first, int64_t count, Estimates estimates) override;

 private:
  // One tensor's estimates, for the length of a take().
  struct Slot {
    TensorId tensor;
    PointwiseOp::Formula formula;  // For a node's result
    std::vector<size_t> operands;
    std::optional<Walk> loaded;  // For a tensor in memory
    bool may_flush = false;
    bool is_read = false;
    Sink* tap = nullptr;
  };

  size_t slot_of(TensorId tensor) const;
  // Computes a slot's result into its strip, unless it is the source's.
  Estimates compute(size_t index, int64_t count, Estimates source,
                    std::vector<EstimateStrip>& strips) const;

  const Context& context_;
  Dims dims_;
  std::vector<Slot> slots_;
};

}  // namespace ulpgate
