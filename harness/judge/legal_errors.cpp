#include "harness/judge/legal_errors.hpp"

#include <deque>

#include "core/float_math.hpp"
#include "core/simd/convert.hpp"
#include "harness/judge/keeper.hpp"
#include "reference/empty.hpp"

namespace ulpgate {
namespace {

// Leaves each NaN as it is.
void round_numbers(DType dtype, double* values, int64_t count) {
  StripOf<double> codes;
  StripOf<double> rounded;
  store_elements(dtype, values, count, reinterpret_cast<std::byte*>(codes.data()));
  load_elements(dtype, reinterpret_cast<std::byte*>(codes.data()), count, rounded.data());
  simd_for(count, [&](int64_t i) { values[i] = std::isnan(values[i]) ? values[i] : rounded[i]; });
}

// Past this magnitude a float may overflow in one legal kernel and not in another.
double overflow_edge(const Contract& contract, DType dtype) {
  constexpr double kernels_differ_by = 0x1p-5;
  const double largest = info(dtype).max;
  // Half a gap more still rounds into range. In fp8 that outweighs the margin, so a tensor that is
  // scaled by its own maximum stays constrained.
  const double slack =
      is_fp8(dtype) && !contract.store_is_faithful ? Grid(dtype).gap(largest) / 2 : 0;
  return (largest + slack) * (1 - kernels_differ_by);
}

class ErringKeeper : public Keeper {
 public:
  ErringKeeper(const Context& context, TensorId id, Random random, Lean lean)
      : Keeper(context.views[id]),
        dtype_(context.graph.tensors[id].dtype),
        random_(random),
        lean_(lean),
        edge_(info(dtype_).is_float ? overflow_edge(context.contract, dtype_) : infinity),
        fp8_end_(is_fp8(dtype_) ? fp8_end(context.contract, dtype_) : infinity),
        flushed_(context.contract.may_flush(dtype_) ? info(dtype_).min_normal : 0) {}

  // One part of the error leans the same way in every value, and so survives averaging. A smaller
  // one is independent from element to element, and so survives cancellation. They differ in size
  // so that no element is left without error.
  void take(int64_t first, int64_t count, Estimates estimates) override {
    const DTypeInfo& type = info(dtype_);
    // s32 may be stored through f32, which lacks its last values and many others.
    const double through_f32 = dtype_ == DType::s32 ? 1 : 0;
    const double end = through_f32 > 0 ? std::nextafter(0x1p31F, 0.0F) : fp8_end_;
    StripOf<double> moved;
    simd_for(count, [=, &moved, random = random_, lean = lean_ == Lean::up ? 0.9 : -0.9,
                     weight = lean_ == Lean::none ? 0.0 : 1.0, vanishes = lean_ == Lean::to_zero,
                     flushed = flushed_, edge = edge_](int64_t i) {
      const double value = estimates.value[i];
      const double size = std::abs(value);
      const double step =
          estimates.bound[i] + (size > 0x1p24 ? through_f32 * smaller(size, 0x1p31) * 0x1p-24 : 0);
      const double sign =
          static_cast<int32_t>(random.bits(static_cast<uint32_t>(first + i)) & 2) - 1;
      const double erring =
          value + weight * (0.5 * sign * step + lean * std::copysign(step, value));
      const double result = (vanishes & ((size <= step) | (size - step < flushed))) ? 0 : erring;
      const bool may_overflow = ((size > edge) & (size < infinity) & (step > 0)) | (size > end);
      moved[i] = (is_finite(step) & !may_overflow) ? result : not_a_number;
    });
    if (!type.has_nan) round_numbers(dtype_, moved.data(), count);
    Keeper::take(first, count, {moved.data(), estimates.bound});
  }

 private:
  DType dtype_;
  Random random_;
  Lean lean_;
  double edge_;
  double fp8_end_;
  double flushed_;
};

}  // namespace

double fp8_end(const Contract& contract, DType dtype) {
  return larger(info(dtype).max, overflow_edge(contract, dtype));
}

void evaluate_with_legal_errors(const Context& context, const Node& node, Random random,
                                Lean lean) {
  std::deque<ErringKeeper> keepers;
  std::vector<Sink*> sinks;
  for (const Port& port : node.outputs) {
    random = random.fork(port.tensor);
    sinks.push_back(&keepers.emplace_back(context, port.tensor, random, lean));
  }
  evaluate_node(context, node, sinks);
}

}  // namespace ulpgate
