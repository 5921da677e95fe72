#include "reference/comb.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "reference/groups.hpp"

namespace ulpgate {
namespace {

// Of all draws together.
constexpr int64_t cheap_elements = int64_t{1} << 22;
constexpr int64_t affordable_elements = int64_t{1} << 30;

}  // namespace

Comb::Comb(const FillPlan& plan, std::string_view role, const Dims& axes, int64_t fewest,
           int64_t most)
    : axes_(axes), draw_(plan.draw) {
  const Tensor& tensor = plan.graph.input(plan.node, role);
  terms_ = count_along(tensor.dims, axes);
  step_ = std::min(tensor.count() / terms_, plan.steering.distinct_rows);
  const int64_t per_draw = std::max(plan.graph.element_total(), plan.steering.elements);
  const int64_t cheap_period = step_ * std::max<int64_t>(cheap_elements / per_draw, 1);
  period_ = std::max(std::min(ceil_div(terms_, fewest), cheap_period), ceil_div(terms_, most));
  is_affordable_ = period_ <= step_ || ceil_div(period_, step_) * per_draw <= affordable_elements;
}

Recipe Comb::recipe(double dead, const std::function<double(double)>& live) const {
  Recipe recipe{.pattern = Pattern::constant(dead)};
  recipe.patch = [*this, live](const View& view, Random random) {
    patch_groups(view, axes_, [&](const View& members, int64_t group, int64_t first) {
      const Random stream = random.fork(group);
      const auto set = [&](int64_t place) {
        members.set(first + place, live(stream.bits(static_cast<uint32_t>(place)) * 0x1p-32));
      };
      for (int64_t place = (group + draw_ * step_) % period_; place < terms_; place += period_)
        set(place);
      if (is_affordable_) return;
      set(0);
      set(terms_ - 1);
    });
  };
  recipe.must_draw_all = is_affordable_;
  recipe.draws = is_affordable_ ? ceil_div(period_, step_) : 1;
  if (!is_affordable_) {
    recipe.note = fmt::format("at this size the comb reaches both ends, and 1 in {} other places",
                              ceil_div(period_, step_));
  }
  return recipe;
}

}  // namespace ulpgate
