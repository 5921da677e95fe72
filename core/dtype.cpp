#include "core/dtype.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cfloat>
#include <cmath>
#include <cstring>
#include <string>
#include <vector>

#include "core/byte_float.hpp"
#include "core/error.hpp"
#include "core/float_math.hpp"
#include "core/text.hpp"

namespace ulpgate {
namespace {

constexpr std::array<DTypeInfo, 15> dtype_table{{
    {"f32", 4, 32, true, 24, 0x1p-126, 0x1p-149, -FLT_MAX, FLT_MAX, true, true},
    {"f16", 2, 16, true, 11, 0x1p-14, 0x1p-24, -65504, 65504, true, true},
    {"bf16", 2, 16, true, 8, 0x1p-126, 0x1p-133, -0x1.fep127, 0x1.fep127, true, true},
    {"f8_e4m3", 1, 8, true, 4, 0x1p-6, 0x1p-9, -448, 448, true},
    {"f8_e5m2", 1, 8, true, 3, 0x1p-14, 0x1p-16, -57344, 57344, true, true},
    {"f4_e2m1", 1, 4, true, 2, 1, 0.5, -6, 6},
    {"f4_e3m0", 1, 4, true, 1, 0.25, 0.25, -16, 16},
    {"e8m0", 1, 8, true, 1, 0x1p-127, 0x1p-127, 0x1p-127, 0x1p127, true},
    {"s32", 4, 32, false, 31, 1, 1, INT32_MIN, INT32_MAX},
    {"s8", 1, 8, false, 7, 1, 1, INT8_MIN, INT8_MAX},
    {"u8", 1, 8, false, 8, 1, 1, 0, UINT8_MAX},
    {"s4", 1, 4, false, 3, 1, 1, -8, 7},
    {"u4", 1, 4, false, 4, 1, 1, 0, 15},
    {"bool", 1, 8, false, 1, 1, 1, 0, 1},
    {"f64", 8, 64, true, 53, DBL_MIN, DBL_TRUE_MIN, -DBL_MAX, DBL_MAX, true, true},
}};

template <class T>
T read_as(const std::byte* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

template <class T>
void write_as(std::byte* address, T value) {
  std::memcpy(address, &value, sizeof value);
}

double decode_f16(uint16_t bits) {
  const int exponent = (bits >> 10) & 31;
  const int fraction = bits & 1023;
  double magnitude = fraction * 0x1p-24;
  if (exponent > 0) magnitude = (fraction + 1024) * 0x1p-25 * (int64_t{1} << exponent);
  if (exponent == 31) magnitude = fraction == 0 ? INFINITY : NAN;
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

// `value` is an f16 value already.
uint16_t encode_f16(float value) {
  const float magnitude = std::abs(value);
  uint32_t bits = (std::bit_cast<uint32_t>(magnitude) >> 13) - ((127 - 15) << 10);
  if (magnitude < 0x1p-14F) bits = static_cast<uint32_t>(magnitude * 0x1p24F);
  if (!std::isfinite(value)) bits = std::isnan(value) ? 0x7e00 : 0x7c00;
  return bits | (std::signbit(value) ? 0x8000 : 0);
}

}  // namespace

const DTypeInfo& info(DType dtype) { return dtype_table[static_cast<size_t>(dtype)]; }

std::span<const DType> kernel_dtypes() {
  static constexpr auto all = [] {
    std::array<DType, static_cast<size_t>(DType::f64)> types{};
    for (size_t i = 0; i < types.size(); ++i) types[i] = static_cast<DType>(i);
    return types;
  }();
  return all;
}

size_t storage_bytes(DType dtype, int64_t elements) {
  return (static_cast<size_t>(elements) * info(dtype).bits + 7) / 8;
}

DType parse_dtype(std::string_view name) {
  const std::string lower = lowercase(name);
  if (lower == "f64" || lower == "s64") throw Unsupported("ulpgate has no data type {}", lower);
  for (const DType dtype : kernel_dtypes()) {
    if (to_string(dtype) == lower) return dtype;
  }
  std::vector<std::string> names;
  for (const DType dtype : kernel_dtypes()) names.emplace_back(to_string(dtype));
  throw InputError("unknown data type '{}'; expected one of {}", name, join(names, ", "));
}

double round_to(DType dtype, double value) {
  const DTypeInfo& type = info(dtype);
  if (dtype == DType::f64) return value;
  if (dtype == DType::f32) return static_cast<float>(value);
  if (dtype == DType::boolean) return value != 0 ? 1 : 0;
  if (!type.is_float) {
    return std::isnan(value) ? 0 : std::rint(std::clamp(value, type.lowest, type.max));
  }
  if (is_byte_float(dtype)) {
    const ByteFloat codes(dtype);
    return codes.decode(codes.encode(value));
  }
  const double rounded = Grid(dtype).round(value);
  return std::copysign(std::abs(rounded) > type.max ? infinity : rounded, value);
}

double load_element(DType dtype, const std::byte* address) {
  switch (dtype) {
    case DType::f32:
      return read_as<float>(address);
    case DType::f16:
      return decode_f16(read_as<uint16_t>(address));
    case DType::bf16:
      return std::bit_cast<float>(uint32_t{read_as<uint16_t>(address)} << 16);
    case DType::f8_e4m3:
    case DType::f8_e5m2:
    case DType::f4_e2m1:
    case DType::f4_e3m0:
    case DType::e8m0:
      return ByteFloat(dtype).decode(read_as<uint8_t>(address));
    case DType::s4:
      return ((read_as<uint8_t>(address) & 15) ^ 8) - 8;
    case DType::u4:
      return read_as<uint8_t>(address) & 15;
    case DType::s32:
      return read_as<int32_t>(address);
    case DType::s8:
      return read_as<int8_t>(address);
    case DType::u8:
    case DType::boolean:
      return read_as<uint8_t>(address);
    case DType::f64:
      break;
  }
  return read_as<double>(address);
}

void store_element(DType dtype, std::byte* address, double value) {
  const double rounded = round_to(dtype, value);
  const auto single = static_cast<float>(rounded);
  switch (dtype) {
    case DType::f32:
      return write_as(address, single);
    case DType::f16:
      return write_as(address, encode_f16(single));
    case DType::bf16:
      return write_as(address, static_cast<uint16_t>(std::bit_cast<uint32_t>(single) >> 16));
    case DType::f8_e4m3:
    case DType::f8_e5m2:
    case DType::f4_e2m1:
    case DType::f4_e3m0:
    case DType::e8m0:
      return write_as(address, ByteFloat(dtype).encode(rounded));
    case DType::s4:
    case DType::u4:
      return write_as(address, static_cast<uint8_t>(static_cast<int>(rounded) & 15));
    case DType::s32:
      return write_as(address, static_cast<int32_t>(rounded));
    case DType::s8:
      return write_as(address, static_cast<int8_t>(rounded));
    case DType::u8:
    case DType::boolean:
      return write_as(address, static_cast<uint8_t>(rounded));
    case DType::f64:
      return write_as(address, rounded);
  }
}

}  // namespace ulpgate
