#pragma once

#include <span>
#include <vector>

#include "core/layout.hpp"
#include "core/view.hpp"

// How a tensor's elements get into the layout that a kernel sees, and back.
namespace ulpgate {

// A box of elements that is strided in both memories. The two views have the same dims.
struct Box {
  View plain;
  View placed;
};

// Covers the elements of `plain`, which `layout` places from `memory` on.
std::vector<Box> element_boxes(const View& plain, const Layout& layout, std::byte* memory);
// Covers the padding of the tiles. The boxes may overlap.
std::vector<View> padding_boxes(const View& plain, const Layout& layout, std::byte* memory);

// Whole tiles along the outermost axis, which lie in one stretch of either memory.
struct Slab {
  View plain;
  std::span<std::byte> placed;
};

// Cuts a tensor into slabs of about `bytes`, or as near as its tiles allow. `plain` is dense, with
// its axes in the order of `layout`.
std::vector<Slab> slabs_of(const View& plain, const Layout& layout, std::span<std::byte> memory,
                           int64_t bytes);

// Between a byte for each of `count` 4-bit codes and two to a byte, the low half first. An odd
// count leaves the last half byte as it was.
void pack_halves(const std::byte* codes, int64_t count, std::byte* packed);
void unpack_halves(const std::byte* packed, int64_t count, std::byte* codes);

}  // namespace ulpgate
