#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace ulpgate {

// docs/types.md describes each. f64 holds the reference's own values and users' files; no backend
// sees it.
enum class DType : uint8_t {
  f32,
  f16,
  bf16,
  f8_e4m3,
  f8_e5m2,
  f4_e2m1,
  f4_e3m0,
  e8m0,
  s32,
  s8,
  u8,
  s4,
  u4,
  boolean,
  f64,
};

struct DTypeInfo {
  std::string_view name;
  int bytes;  // In a View, where a 4-bit code lies in the low half of a byte of its own
  int bits;   // In the memory that a kernel sees
  bool is_float;
  int precision;      // Significant bits, the hidden one included
  double min_normal;  // 1 for an integer type
  double least;       // The smallest value above zero
  double lowest;
  double max;
  bool has_nan = false;
  bool has_infinity = false;
};

const DTypeInfo& info(DType dtype);
inline std::string_view to_string(DType dtype) { return info(dtype).name; }
// All but f64.
std::span<const DType> kernel_dtypes();

inline bool is_fp8(DType dtype) { return dtype == DType::f8_e4m3 || dtype == DType::f8_e5m2; }
// The floats of 8 bits and fewer.
inline bool is_byte_float(DType dtype) { return info(dtype).is_float && info(dtype).bytes == 1; }
// f32, f16 and bf16.
inline bool is_wide_float(DType dtype) { return info(dtype).is_float && info(dtype).bytes > 1; }
// Whether a kernel sees two elements in a byte.
inline bool is_packed(DType dtype) { return info(dtype).bits < 8; }
// The size of so many adjacent elements in the memory that a kernel sees.
size_t storage_bytes(DType dtype, int64_t elements);

// Throws Unsupported for a type that exists elsewhere (f64, s64), InputError for any other.
DType parse_dtype(std::string_view name);

// Rounds once, to nearest even. A type with no infinity saturates, and one with no NaN makes it
// zero. e8m0, which has neither sign nor zero, takes the nearest magnitude that it has.
double round_to(DType dtype, double value);

double load_element(DType dtype, const std::byte* address);
// Rounds as round_to does.
void store_element(DType dtype, std::byte* address, double value);

}  // namespace ulpgate
