#pragma once

#include <cstdint>
#include <span>

#include "core/dtype.hpp"

// Compiles a function for AVX2 as well. Nothing is contracted, so both versions give the same bits.
#if defined(__x86_64__) && defined(__gnu_linux__) && !defined(__clang__)
#define ULPGATE_ALSO_AVX2 __attribute__((target_clones("avx2", "default")))
#else
#define ULPGATE_ALSO_AVX2
#endif

namespace ulpgate::model {

enum class Rounding : uint8_t { nearest, truncate, ties_away };

// A floating-point format of any width, and how values are rounded to it. The model rounds with
// this alone, so a mistake in core's rounding cannot hide by being made on both sides.
struct Format {
  int bits = 24;
  double min_normal = 0x1p-126;
  double overflow = 0x1p128;  // The first magnitude that becomes infinite
  Rounding rounding = Rounding::nearest;

  static Format of(DType float_type, Rounding rounding = Rounding::nearest);
  static Format with_bits(int bits) { return {.bits = bits}; }  // In f32's range

  double round(double value) const;
  void round(std::span<double> values) const;
  // sums[i] = round(sums[i] + terms[i])
  void add(std::span<double> sums, const double* terms) const;
  bool operator==(const Format&) const = default;
};

inline float to_bf16(double value) {
  return static_cast<float>(Format::of(DType::bf16).round(value));
}

double round_to_integer(double value, Rounding rounding);

}  // namespace ulpgate::model
