#pragma once

#include <cstdint>
#include <span>

#include "core/view.hpp"

namespace ulpgate {

// What outputs, gaps and margins start as: two bytes that repeat.
class Poison {
 public:
  // A NaN where the type has one, and in the wider types one that no arithmetic makes.
  static Poison of(DType dtype);
  // Differs from that in every element of a type that may_be_a_result.
  static Poison second() { return Poison(0x5555); }
  static Poison zeros() { return Poison(0); }
  // Whether a correct kernel may write the poison's bits.
  static bool may_be_a_result(DType dtype);

  // As a View holds it, where 4-bit codes have a byte each.
  Poison unpacked(DType dtype) const { return Poison(is_packed(dtype) ? pair_ & 0x0f0f : pair_); }
  // Enough of it for an element of any type.
  uint64_t word() const { return pair_ * 0x0001'0001'0001'0001U; }

  void fill(std::span<std::byte> memory) const;
  bool fills(std::span<const std::byte> memory) const;

 private:
  explicit Poison(uint16_t pair) : pair_(pair) {}

  uint16_t pair_;
};

// Whether the element's bits are still those of the poison.
bool is_poison(const View& view, int64_t index);

}  // namespace ulpgate
