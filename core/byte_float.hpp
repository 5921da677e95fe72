#pragma once

#include "core/float_math.hpp"

namespace ulpgate {

// The codes of a float type of at most 8 bits. Branch-free, so that it vectorises inside simd_for.
class ByteFloat {
 public:
  explicit ByteFloat(DType dtype) : grid_(dtype) {
    const DTypeInfo& type = info(dtype);
    const bool is_signed = type.lowest < 0;
    dropped_ = 53 - type.precision;
    sign_ = is_signed ? uint64_t{1} << (type.bits - 1) : 0;
    magnitude_ = is_signed ? sign_ - 1 : 0xff;
    nan_ = type.has_nan ? magnitude_ - (type.has_infinity ? 1 : 0) : 0;
    // The unsigned type has no zero and no subnormals, so its first exponent is a normal one.
    first_exponent_ = std::bit_cast<uint64_t>(type.min_normal / (is_signed ? 2 : 1));
    ceiling_ = type.has_infinity ? 2 * grid_.max_binade : type.max;
  }

  double decode(uint64_t code) const {
    const auto plain = std::bit_cast<double>(((code & magnitude_) << dropped_) + first_exponent_);
    // A subnormal has been given a hidden bit, which this takes back.
    const double finite = plain < grid_.min_binade ? 2 * plain - grid_.min_binade : plain;
    const double nonfinite = plain == ceiling_ ? infinity : not_a_number;
    const double size = plain > grid_.max ? nonfinite : finite;
    return (code & sign_) != 0 ? -size : size;
  }

  // Rounds as round_to does.
  uint8_t encode(double value) const {
    const double size = grid_.round(smaller(larger(std::abs(value), grid_.lowest), ceiling_));
    const double plain = size < grid_.min_binade ? (size + grid_.min_binade) / 2 : size;
    const uint64_t code = (std::bit_cast<uint64_t>(plain) - first_exponent_) >> dropped_;
    const uint64_t sign = std::bit_cast<int64_t>(value) < 0 ? sign_ : 0;
    return static_cast<uint8_t>((value == value ? code : nan_) | sign);
  }

 private:
  Grid grid_;
  uint64_t dropped_;  // The fraction bits of an fp64 that the type lacks
  uint64_t sign_;
  uint64_t magnitude_;
  uint64_t nan_;
  uint64_t first_exponent_;
  double ceiling_;  // What an overflow becomes, read as if it were finite
};

}  // namespace ulpgate
