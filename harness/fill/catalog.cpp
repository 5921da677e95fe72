#include "harness/fill/catalog.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"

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

}  // namespace

std::span<const GeneralFill> general_fills() {
  static const std::vector<GeneralFill> fills{
      {"uniform", "uniform from min (0) up to max (1)", uniform, {"min", "max"}, true},
      {"normal", "normal, with a mean (0) and a std (1)", normal, {"mean", "std"}, true},
      {"negative", "all below zero", negative, {}, true},
      {"constant",
       "one value (1.1), or one per tensor: constant:src=1.1:wei=0.9",
       constant,
       {"value"},
       false},
      {"broadcast-rows", "normal, with equal inputs for every row of dst", normal, {}, false},
      {"broadcast-cols", "normal, with equal inputs for every column of dst", normal, {}, false},
      {"near-overflow",
       "results near the end of their range, and f32 intermediates past f16's",
       near_overflow,
       {},
       true},
      {"large-mean", "a large mean with a small std", large_mean, {"mean", "std"}, false},
      {"tiny", "subnormals in f16 and fp8, and about 1e-15 in f32 and bf16", tiny, {}, false},
      {"exponents", "either sign and every exponent", exponents, {}, false},
      {"specials",
       "NaN, infinities, -0 and subnormals at the head, in the body and at the tail",
       normal,
       {},
       false},
      {"index",
       "values that encode their own index; a narrow type needs pass=1 and so on too",
       index,
       {"pass"},
       false},
      {"every-value",
       "each value of a float type of at most 16 bits; in f32, those of bf16",
       every_value,
       {},
       false},
      {"full-range",
       "any finite value of the type, with its two ends and runs of them likely",
       full_range,
       {},
       false},
      {"balanced",
       "normal, with weights scaled to keep a graph's activations near 1",
       normal,
       {},
       true},
      {"saturating",
       "balanced, but with the input of each softmax far past where exp overflows",
       normal,
       {},
       true},
      {nodes_fill,
       "each node of a graph on its op's own fills, alone and with its epilogue",
       normal,
       {},
       false},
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
  const bool suits_integers = spec.name == "constant" || spec.name == "index" ||
                              spec.name == "full-range" || !spec.settings.empty();
  if (!info(dtype).is_float && !suits_integers) return any_integer(dtype);
  return fill == nullptr ? Pattern::normal() : fill->pattern(spec, dtype);
}

}  // namespace ulpgate
