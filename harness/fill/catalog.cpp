#include "harness/fill/catalog.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "reference/axis_trace.hpp"
#include "reference/op.hpp"

namespace ulpgate {
namespace {

double setting(const Spec& spec, std::string_view key, double fallback) {
  const std::string* value = spec.find(key);
  return value == nullptr ? fallback : parse_real(*value);
}

Pattern normal(const Spec& spec, DType /*dtype*/) {
  return Pattern::normal(setting(spec, "std", 1), setting(spec, "mean", 0));
}

Pattern uniform(const Spec& spec, DType /*dtype*/) {
  const double low = setting(spec, "min", 0);
  const double high = setting(spec, "max", 1);
  if (!(low <= high && std::isfinite(static_cast<float>(high - low)))) {
    throw InputError("expected min <= max, with a finite distance, got {} and {}", low, high);
  }
  return Pattern::uniform(low, high);
}

Pattern negative(const Spec& /*spec*/, DType /*dtype*/) { return Pattern::uniform(-1.25, -0.25); }

Pattern constant(const Spec& spec, DType /*dtype*/) {
  return Pattern::constant(setting(spec, "value", 1.1));
}

Pattern near_overflow(const Spec& /*spec*/, DType dtype) {
  return Pattern::uniform(info(dtype).max / 16, info(dtype).max * (1 - 0x1p-22)).with_random_sign();
}

// The spread is a few of the type's steps at the mean.
Pattern large_mean(const Spec& spec, DType dtype) {
  const double mean = std::ldexp(1, std::min(info(dtype).precision - 3, 12));
  return Pattern::normal(setting(spec, "std", 1), setting(spec, "mean", mean));
}

bool owes_subnormals(DType dtype) {
  return info(dtype).is_float && info(dtype).min_normal > info(DType::f32).min_normal;
}

// Where subnormals are not owed, even a square stays normal.
Pattern tiny(const Spec& /*spec*/, DType dtype) {
  const DTypeInfo& type = info(dtype);
  const double size = owes_subnormals(dtype) ? std::max(type.min_normal / 4, type.least) : 0x1p-50;
  return Pattern::normal(size, size);
}

Pattern exponents(const Spec& /*spec*/, DType dtype) {
  const DTypeInfo& type = info(dtype);
  return Pattern::scattered(owes_subnormals(dtype) ? std::ilogb(type.least) : -126,
                            std::ilogb(type.max), std::min(type.precision, 24));
}

Pattern index(const Spec& spec, DType /*dtype*/) {
  const std::string* text = spec.find("pass");
  const int64_t pass = text == nullptr ? 0 : parse_integer(*text);
  if (pass < 0 || pass > 64) throw InputError("expected a pass from 0 to 64, got {}", pass);
  return {.draw = Pattern::Draw::index, .low = static_cast<int>(pass)};
}

Pattern every_value(const Spec& /*spec*/, DType /*dtype*/) { return {Pattern::Draw::every_value}; }

Pattern full_range(const Spec& /*spec*/, DType dtype) { return Pattern::full_range(dtype); }

Pattern any_integer(DType dtype) {
  const DTypeInfo& type = info(dtype);
  if (dtype == DType::s32) return Pattern::integers(-1000, 1000);
  return Pattern::integers(static_cast<int>(type.lowest), static_cast<int>(type.max));
}

// Gives the inputs of all rows, or of all columns, of the last result the same values.
template <bool rows>
void repeat_along(const Graph& graph, const Spec& /*spec*/, std::span<Recipe> recipes) {
  const int64_t last = std::ssize(graph.result().dims) - 1;
  for (int64_t axis = rows ? 0 : last; axis < (rows ? last : last + 1); ++axis) {
    const auto trace = trace_axis(graph, axis);
    for (TensorId id = 0; trace && id < recipes.size(); ++id) {
      if (trace->axes[id] == no_axis || graph.tensors[id].has_own_values()) continue;
      recipes[id].pattern.shared |= 1U << trace->axes[id];
    }
  }
}

void set_named_constants(const Graph& graph, const Spec& spec, std::span<Recipe> recipes) {
  for (TensorId id = 0; id < recipes.size(); ++id) {
    if (const std::string* value = spec.find(lowercase(graph.tensors[id].name)))
      recipes[id] = {Pattern::constant(parse_real(*value))};
  }
}

// As in a language model's activations. The other channels shrink, to leave the sums in f16's
// range.
void add_outliers(const Graph& graph, const Spec& /*spec*/, std::span<Recipe> recipes) {
  const auto enlarge = [](const View& view, Random random) {
    const int64_t channels = view.dims.back();
    const int64_t count = std::min<int64_t>(channels / 8, 4);
    for (int64_t i = 0; i < count; ++i) {
      const int64_t channel = i * (channels / count) + random.below(channels / count, i);
      const View column = view.sliced(std::ssize(view.dims) - 1, channel, 1);
      const double gain = 1000 + 9000 * (random.bits(i) * 0x1p-32);
      map_values(column, column, [gain](double value, int64_t) { return gain * value; });
    }
  };
  for (const Node& node : graph.nodes) {
    const Tensor& tensor = graph.tensors[node.inputs.front().tensor];
    Recipe& recipe = recipes[node.inputs.front().tensor];
    if (tensor.kind != TensorKind::input || tensor.has_own_values() ||
        !is_wide_float(tensor.dtype) || tensor.dims.back() < 8 || recipe.patch)
      continue;
    recipe.pattern.scale /= 8;
    recipe.pattern.offset /= 8;
    recipe.patch = enlarge;
  }
  // Chance seldom gives an index, such as a label, the ends of its range.
  for (const TensorId id : graph.of_kind(TensorKind::input)) {
    const Pattern& range = recipes[id].pattern;
    if (!info(graph.tensors[id].dtype).is_float && range.draw == Pattern::Draw::uniform &&
        range.scale >= 1)
      recipes[id].patch = planting({range.offset, range.offset + range.scale - 1});
  }
}

}  // namespace

std::span<const GeneralFill> general_fills() {
  static const std::vector<GeneralFill> fills{
      {"uniform", "uniform from min (0) up to max (1)", uniform, {"min", "max"}},
      {"normal", "normal, with a mean (0) and a std (1)", normal, {"mean", "std"}},
      {"negative", "all below zero", negative},
      {.name = "constant",
       .summary = "one value (1.1), or one per tensor: constant:src=1.1:wei=0.9",
       .pattern = constant,
       .keys = {"value"},
       .suits_integers = true,
       .adapt = set_named_constants},
      {.name = "broadcast-rows",
       .summary = "normal, with equal inputs for every row of dst",
       .pattern = normal,
       .adapt = repeat_along<true>},
      {.name = "broadcast-cols",
       .summary = "normal, with equal inputs for every column of dst",
       .pattern = normal,
       .adapt = repeat_along<false>},
      {.name = "near-overflow",
       .summary = "results near the end of their range, and f32 intermediates past f16's",
       .pattern = near_overflow,
       .aim = Aim::near_overflow},
      {"large-mean", "a large mean with a small std", large_mean, {"mean", "std"}},
      {"tiny", "subnormals in f16 and fp8, and about 1e-15 in f32 and bf16", tiny},
      {"exponents", "either sign and every exponent", exponents},
      {"specials", "NaN, infinities, -0 and subnormals at the head, in the body and at the tail",
       normal},
      {.name = "index",
       .summary = "values that encode their own index; a narrow type needs pass=1 and so on too",
       .pattern = index,
       .keys = {"pass"},
       .suits_integers = true},
      {"every-value", "each value of a float type of at most 16 bits; in f32, those of bf16",
       every_value},
      {.name = "full-range",
       .summary = "any finite value of the type, with its two ends and runs of them likely",
       .pattern = full_range,
       .suits_integers = true},
      {.name = "balanced",
       .summary = "normal, with weights scaled to keep a graph's activations near 1",
       .pattern = normal,
       .aim = Aim::balanced},
      {.name = "saturating",
       .summary = "balanced, but with the input of each softmax far past where exp overflows",
       .pattern = normal,
       .aim = Aim::saturating},
      {.name = "sparse-weights",
       .summary = "balanced, with about 16 terms in each sum over weights",
       .pattern = normal,
       .aim = Aim::balanced,
       .weights = Weights::sparse},
      {.name = "positive-weights",
       .summary = "the same with positive terms of one size, so that a lost one shows",
       .pattern = normal,
       .aim = Aim::balanced,
       .weights = Weights::positive},
      {.name = "outliers",
       .summary = "balanced, with a few channels 1,000 to 10,000 times the rest",
       .pattern = normal,
       .aim = Aim::balanced,
       .adapt = add_outliers},
      {.name = steered_fill,
       .summary = "an op's own fill, brought to an inner node: steered:fill=near-eps:node=y",
       .pattern = normal,
       .keys = {"fill", "node"},
       .aim = Aim::balanced},
      {nodes_fill, "each node of a graph on its op's own fills, alone and with its epilogue",
       normal},
      {.name = repeat_fill,
       .summary = "calls that differ in one input, in a part of one, or in their addresses",
       .pattern = normal,
       .aim = Aim::balanced},
  };
  return fills;
}

const GeneralFill* find_general_fill(std::string_view name) {
  for (const GeneralFill& fill : general_fills()) {
    if (fill.name == name) return &fill;
  }
  return nullptr;
}

Pattern general_pattern(const Spec& spec, DType dtype) {
  const GeneralFill* fill = find_general_fill(spec.name);
  const bool suits_integers = (fill != nullptr && fill->suits_integers) ||
                              (!spec.settings.empty() && spec.name != steered_fill);
  if (!info(dtype).is_float && !suits_integers) return any_integer(dtype);
  return fill == nullptr ? Pattern::normal() : fill->pattern(spec, dtype);
}

}  // namespace ulpgate
