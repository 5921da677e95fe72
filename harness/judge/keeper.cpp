#include "harness/judge/keeper.hpp"

#include <deque>

#include "core/float_math.hpp"
#include "reference/empty.hpp"

namespace ulpgate {

void Keeper::take(int64_t first, int64_t count, Estimates estimates) {
  if (!noise_) return into_.write(first, count, estimates.value);
  // One part of the error shrinks every value, as truncation does, and so survives averaging. A
  // smaller one is independent from element to element, and so survives cancellation. They differ
  // in size so that no element is left without error.
  StripOf<double> moved;
  // A value this near the end of the range may overflow in one legal kernel and not in another.
  const double edge = info(into_.dtype).is_float ? info(into_.dtype).max * (1 - 0x1p-5) : infinity;
  simd_for(count, [=, &moved, random = *noise_](int64_t i) {
    const double value = estimates.value[i];
    const double step = estimates.bound[i];
    const double sign = static_cast<int32_t>(random.bits(static_cast<uint32_t>(first + i)) & 2) - 1;
    const double result = value + 0.5 * sign * step - 0.9 * std::copysign(step, value);
    const bool is_near_edge = (std::abs(value) > edge) & (std::abs(value) < infinity) & (step > 0);
    // A NaN marks all that follows from an unconstrained value as unconstrained too.
    moved[i] = (is_finite(step) & !is_near_edge) ? result : not_a_number;
  });
  into_.write(first, count, moved.data());
}

void evaluate_into_views(const Context& context, const Node& node, std::optional<Random> noise) {
  std::deque<Keeper> keepers;
  std::vector<Sink*> sinks;
  for (const Port& port : node.outputs) {
    if (noise) noise = noise->fork(port.tensor);
    sinks.push_back(&keepers.emplace_back(context.views[port.tensor], noise));
  }
  evaluate_node(context, node, sinks);
}

}  // namespace ulpgate
