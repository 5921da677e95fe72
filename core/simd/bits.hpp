#pragma once

#include <cstdint>

namespace ulpgate {

// Calls `body` with a zero of the unsigned type that has so many bytes.
template <class Body>
auto with_bits_type(int bytes, const Body& body) {
  if (bytes == 1) return body(uint8_t{});
  if (bytes == 2) return body(uint16_t{});
  if (bytes == 4) return body(uint32_t{});
  return body(uint64_t{});
}

}  // namespace ulpgate
