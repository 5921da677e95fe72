#include <array>
#include <bit>
#include <cfloat>
#include <mutex>

#include "core/error.hpp"
#include "core/float_math.hpp"
#include "core/parallel.hpp"
#include "reference/coding.hpp"
#include "reference/ops/quantize/quantize.hpp"
#include "reference/pointwise.hpp"

namespace ulpgate {
namespace {

// The largest of values that are not negative. As integers, they reduce in vectors.
double largest_of(const double* values, int64_t count) {
  int64_t most = 0;
  run_widest([=, &most] {
    int64_t so_far = 0;
    for (int64_t i = 0; i < count; ++i) {
      const auto bits = std::bit_cast<int64_t>(values[i]);
      so_far = bits > so_far ? bits : so_far;
    }
    most = so_far;
  });
  return std::bit_cast<double>(most);
}

// Stores the values, and notes how far a kernel's own may lie from them.
class Decoded : public Sink {
 public:
  Decoded(View into, DType declared) : into_(std::move(into)), grid_(declared) {}

  void open(const Dims& order) override { into_ = into_.permuted(order).coalesced(); }

  void take(int64_t first, int64_t count, Estimates estimates) override {
    into_.write(first, count, estimates.value);
    StripOf<double> rounded;  // The size of each value that the edge does not hold
    simd_for(count, [&rounded, estimates, grid = grid_](int64_t i) {
      const double value = estimates.value[i];
      const bool fits = (grid.round(value) == value) & (std::abs(value) <= grid.max);
      rounded[i] = (fits | !is_finite(value)) ? 0 : std::abs(value);
    });
    const double largest = largest_of(rounded.data(), count);
    const double bound = largest_of(estimates.bound, count);
    const std::lock_guard lock(mutex_);
    largest_rounded = larger(largest_rounded, largest);
    largest_bound = larger(largest_bound, bound);
  }

  double largest_rounded = 0;
  double largest_bound = 0;

 private:
  View into_;
  Grid grid_;
  std::mutex mutex_;
};

}  // namespace

// The view's rounding to f32 and the kernel's, to the edge through f32, may point opposite ways.
Doubt decode_operand(const Context& context, const Node& node) {
  const DType declared = context.graph.dst(node).dtype;
  Decoded decoded(context.views[node.dst()], declared);
  const std::array<Sink*, 1> sinks{&decoded};
  op_of(node).evaluate(context, node, sinks);
  if (decoded.largest_rounded > FLT_MAX) throw Unsupported("a dequantized value overflows f32");

  Doubt doubt{.absolute = decoded.largest_bound};
  if (decoded.largest_rounded > 0) {
    const double gaps = context.contract.store_is_faithful ? 1 : 0.5;
    doubt.relative = 2 * f32_unit + (declared == DType::f32 ? 0 : gaps * Grid(declared).step);
  }
  if (node.input("zero_point")) {
    const Extremes shift = extremes_of(context.view(node, "zero_point"));
    const Extremes scale =
        node.input("scale") ? extremes_of(context.view(node, "scale")) : Extremes{1, 1, 1};
    doubt.offset = shift.largest * scale.largest;
    doubt.offset_grain = shift.grain * scale.grain;
  }
  return doubt;
}

}  // namespace ulpgate
