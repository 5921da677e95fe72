#pragma once

#include <cmath>
#include <cstdint>
#include <map>
#include <string>

#include "core/dtype.hpp"
#include "core/text.hpp"

namespace ulpgate {

// What a result beyond the range of an 8-bit float becomes: its largest value, or an infinity or
// NaN.
enum class Fp8Overflow : uint8_t { any, saturate, nonfinite };

// The arithmetic that a backend promises. Every limit is derived from it and from the data.
// docs/verdict.md gives each field's key and values.
struct Contract {
  int operand_bits = 24;  // A matmul may cut its operands to this many significant bits
  DType operand_range = DType::f32;
  int accumulator_bits = 24;
  DType accumulator_range = DType::f32;
  bool accumulator_may_truncate = true;
  int64_t promoted_after = 0;  // If not 0, the most terms that it holds before f32 takes them over
  Fp8Overflow fp8_overflow = Fp8Overflow::any;
  bool fp8_through_f16 = false;      // A store may round to f16 first
  bool padding_is_zeroed = false;    // That of a blocked output
  bool store_is_faithful = false;    // Either neighbour will do, not only the nearest
  bool may_flush_subnormals = true;  // f32's and bf16's; f16's are always kept
  bool copies_flush_bf16 = false;    // Data movement may flush bf16's subnormals too
  bool propagates_nonfinite = true;
  bool functions_keep_nan = true;  // So do max, min, softmax and the eltwise functions
  double division_ulps = 2;
  double sqrt_ulps = 2;
  // Replaces the factor in a function's allowed error; the keys are eltwise algorithms.
  std::map<std::string, double, std::less<>> function_factors;
  int64_t longest_chain = 16384;

  // Throws InputError for an unknown key or a bad value.
  void apply(const Settings& settings);
  Settings settings() const;

  // The relative error of one operation rounded to nearest in the accumulator: u.
  double unit() const { return std::ldexp(1.0, -accumulator_bits); }
  // The relative error of one addition.
  double addition_error() const { return (accumulator_may_truncate ? 2 : 1) * unit(); }
  double division_error() const { return 2 * division_ulps * unit(); }
  double sqrt_error() const { return 2 * sqrt_ulps * unit(); }
  double accumulator_max() const { return info(accumulator_range).max; }
  double factor_of(std::string_view function, double usual) const {
    const auto stated = function_factors.find(function);
    return stated == function_factors.end() ? usual : stated->second;
  }
  // The absolute error of one operation whose result underflows.
  double underflow_error() const;
  // Whether a subnormal value of `dtype` may be read or stored as zero.
  bool may_flush(DType dtype) const {
    return may_flush_subnormals && (dtype == DType::f32 || dtype == DType::bf16);
  }
};

}  // namespace ulpgate
