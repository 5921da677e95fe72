#include "reference/coded_fill.hpp"

#include <algorithm>
#include <cmath>

#include "core/float_math.hpp"

namespace ulpgate {
namespace {

using Draw = Pattern::Draw;

// s32 codes stay where f32 holds their sums with a zero point exactly.
constexpr double largest_code = 0x1p14;

}  // namespace

Window::Window(const FillPlan& plan) {
  const auto scale = dst_scale_of(plan.graph);
  // A free scale is fitted to the result.
  const bool adapts = scale && !plan.graph.tensors[*scale].has_own_values();
  const DType dtype = adapts ? DType::f32 : plan.graph.result().dtype;
  const double factor = scale && !adapts ? plan.recipes[*scale].pattern.rms() : 1;
  step = info(dtype).min_normal * factor;
  max = info(dtype).max * factor;
  is_small = info(dtype).max < 0x1p16;
}

Pattern scale_pattern(DType dtype, double size, bool exact) {
  const DTypeInfo& type = info(dtype);
  const double held =
      std::clamp(size, std::max(2 * type.min_normal, 0x1p-60), std::min(type.max / 4, 0x1p60));
  if (!exact) return Pattern::uniform(held / 2, held * 1.5);
  return {Draw::integer, binade(held), 0, 1, 2};
}

CodedInput::CodedInput(const FillPlan& plan, const Coding& coding)
    : plan_(plan), codes_(coding.codes), scale_(coding.scale), zero_point_(coding.zero_point) {}

CodedInput::CodedInput(const FillPlan& plan, std::string_view role)
    : CodedInput(plan, coding_of(plan.graph, plan.node, role)) {
  if (codes().kind == TensorKind::input) return;
  // What lies behind an inner tensor has been planned already.
  codes_ = plan.node.input(role).value();
  scale_ = zero_point_ = std::nullopt;
}

bool CodedInput::is_free(TensorId id) const {
  const Tensor& tensor = plan_.graph.tensors[id];
  return tensor.kind == TensorKind::input && !tensor.has_own_values();
}

std::pair<double, double> CodedInput::zero_point_range() const {
  if (!zero_point_) return {0, 0};
  const Pattern& pattern = plan_.recipes[*zero_point_].pattern;
  if (pattern.draw == Draw::integer) return {pattern.low, pattern.high};
  return {pattern.offset, pattern.offset};
}

double CodedInput::low() const {
  const double least = type().is_float ? type().lowest : std::max(type().lowest, -largest_code);
  return std::min(least - zero_point_range().first, 0.0);
}

double CodedInput::high() const {
  const double most = type().is_float ? type().max : std::min(type().max, largest_code);
  return std::max(most - zero_point_range().second, 1.0);
}

double CodedInput::largest_zero_point() const {
  return std::max(-zero_point_range().first, zero_point_range().second);
}

double CodedInput::gain() const {
  if (!scale_) return 1;
  const Pattern& pattern = plan_.recipes[*scale_].pattern;
  // Exact scales are one or two times their size.
  const double size = pattern.draw == Draw::integer ? pattern.scale : pattern.rms();
  return size > 0 && is_finite(size) ? size : 1;
}

double CodedInput::rms() const {
  const Recipe& recipe = plan_.recipes[codes_];
  if (codes().kind != TensorKind::input) return recipe.magnitude * gain();
  const Pattern& pattern = recipe.pattern;
  const double dense =
      pattern.draw == Draw::integer ? std::hypot(pattern.low, pattern.high) / 2 : pattern.rms();
  return dense > 0 && is_finite(dense) ? dense * std::sqrt(pattern.density) * gain() : gain();
}

void CodedInput::set_zero_points(bool small) const {
  if (!zero_point_ || !is_free(*zero_point_)) return;
  const DTypeInfo& own = info(plan_.graph.tensors[*zero_point_].dtype);
  const double lowest = type().is_float ? -8 : std::max(type().lowest, -largest_code);
  const double max = type().is_float ? 8 : std::min(type().max, largest_code);
  const double quarter = std::floor((max - lowest) / 4);
  const auto held = [&](double value) {
    return static_cast<int>(std::clamp(value, own.lowest, own.max));
  };
  const int high = held(small ? 1 : max - quarter);
  const int low = std::min(held(small ? std::max(lowest, -1.0) : lowest + quarter),
                           held(std::trunc(high * 0.5)));
  plan_.recipes[*zero_point_] = {Pattern::integers(low, high)};
}

void CodedInput::set_scales(double size) const {
  if (!has_free_scales()) return;
  plan_.recipes[*scale_] = {scale_pattern(plan_.graph.tensors[*scale_].dtype, size, false)};
}

void CodedInput::set_exact_scales(double size, AxisSet shared) const {
  if (!has_free_scales()) return;
  const Tensor& scales = plan_.graph.tensors[*scale_];
  plan_.recipes[*scale_] = {scale_pattern(scales.dtype, size, true)};
  plan_.recipes[*scale_].pattern.shared = shared >> (codes().dims.size() - scales.dims.size());
}

void CodedInput::scatter_scales(int low, int high) const {
  if (!has_free_scales()) return;
  const DTypeInfo& own = info(plan_.graph.tensors[*scale_].dtype);
  const double size = binade(gain());
  const int least = std::max(low, std::ilogb(own.min_normal / size));
  const int most = std::max(least, std::min(high, std::ilogb(own.max / size) - 1));
  plan_.recipes[*scale_] = {{Draw::scattered, size, 0, least, most, own.precision}};
}

void CodedInput::set(Recipe centred) const {
  if (!is_free()) return;
  if (zero_point_ && plan_.graph.tensors[*zero_point_].kind == TensorKind::input) {
    centred.added = zero_point_;
  }
  plan_.recipes[codes_] = std::move(centred);
}

Pattern CodedInput::spread(double amplitude) const {
  if (type().is_float) {
    return Pattern::normal(std::clamp(amplitude, 2 * type().min_normal, type().max) / 2);
  }
  const double reach = std::max(std::round(amplitude), 1.0);
  return {Draw::full_range, 1, 0, static_cast<int>(std::max(low(), -reach)),
          static_cast<int>(std::min(high(), reach))};
}

double CodedInput::natural_amplitude() const {
  if (!type().is_float) return std::max(high(), -low());
  return is_wide_float(codes().dtype) ? 2 : std::min(type().max, 16.0);
}

void CodedInput::aim(double wanted) const {
  Recipe* const planned = recipe();
  const auto respread = [&](double amplitude) {
    if (planned != nullptr) set({spread(amplitude), planned->patch, false, 1, planned->draws});
  };
  respread(natural_amplitude());
  set_scales(gain() * wanted / rms());
  const double factor = wanted / rms();
  // An integer type's range is not given up for a near miss.
  if (type().is_float || factor < 0.5) respread(natural_amplitude() * factor);
}

}  // namespace ulpgate
