#include "reference/recipe.hpp"

#include <algorithm>
#include <cmath>

namespace ulpgate {

Random Random::fork(uint64_t salt) const {
  // SplitMix64's finaliser.
  uint64_t x = key + (salt + 1) * 0x9e3779b97f4a7c15U;
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9U;
  x = (x ^ (x >> 27)) * 0x94d049bb133111ebU;
  return {x ^ (x >> 31)};
}

Random Random::fork(std::string_view salt) const {
  Random forked = *this;
  for (const char letter : salt) forked = forked.fork(static_cast<unsigned char>(letter));
  return forked;
}

AxisSet axis_set(const Dims& axes) {
  AxisSet set = 0;
  for (const int64_t axis : axes) set |= 1U << axis;
  return set;
}

Pattern Pattern::full_range(DType dtype) {
  const auto held = [](double end) { return static_cast<int>(round_to(DType::s32, end)); };
  const DTypeInfo& type = info(dtype);
  return {type.is_float ? Draw::any_finite : Draw::full_range, 1, 0, held(type.lowest),
          held(type.max)};
}

Pattern Pattern::with_random_sign() const {
  Pattern pattern = *this;
  pattern.random_sign = true;
  return pattern;
}

double Pattern::rms() const {
  switch (draw) {
    case Draw::zero:
      return std::abs(offset);
    case Draw::uniform:
      return std::hypot(offset + scale / 2, scale / std::sqrt(12.0));
    case Draw::full_range:
    case Draw::any_finite:
      return std::hypot(low, high) / 2;
    default:
      return std::hypot(offset, scale);
  }
}

int64_t index_base(DType dtype) {
  if (dtype == DType::boolean) return 2;
  if (is_packed(dtype)) return dtype == DType::u4 ? 13 : 7;
  if (info(dtype).bytes == 1) return is_fp8(dtype) ? 113 : 127;
  return info(dtype).bytes == 2 ? 28'657 : 16'777'213;
}

int64_t every_value_count(DType dtype) { return int64_t{1} << std::min(info(dtype).bits, 16); }

std::function<void(const View&, Random)> planting(std::vector<double> values) {
  return [values = std::move(values)](const View& view, Random random) {
    // A small tensor takes a few, from a place in the list that changes with each draw.
    const int64_t count = std::min(std::ssize(values), ceil_div(view.count(), 2));
    const int64_t first = random.below(std::ssize(values), -1);
    for (int64_t i = 0; i < count; ++i) {
      view.set(random.below(view.count(), i), values[(first + i) % values.size()]);
    }
  };
}

Recipe* FillPlan::free(std::string_view role) const {
  const auto id = node.input(role);
  return id && recipes[*id].is_free ? &recipes[*id] : nullptr;
}

void FillPlan::set(std::string_view role, const Pattern& pattern) const {
  if (Recipe* recipe = free(role)) recipe->pattern = pattern;
}

void FillPlan::replace(std::string_view role, Recipe recipe) const {
  if (Recipe* old = free(role)) *old = std::move(recipe);
}

double FillPlan::magnitude(std::string_view role) const {
  const TensorId id = node.input(role).value();
  const bool is_input = graph.tensors[id].kind == TensorKind::input;
  const double rms = is_input ? recipes[id].pattern.rms() : recipes[id].magnitude;
  return rms > 0 && std::isfinite(rms) ? rms : 1;
}

}  // namespace ulpgate
