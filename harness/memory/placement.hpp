#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/graph.hpp"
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

// So many indices along one axis make a slab.
struct SlabCut {
  int64_t axis;
  int64_t extent;
};

// For slabs of about `bytes`, or as near as the tiles allow. Nothing if there would be only one.
std::optional<SlabCut> slab_cut(const Tensor& tensor, int64_t bytes);
// `plain` is dense, with its axes in the order of `layout`.
std::vector<Slab> slabs_of(const View& plain, const Layout& layout, std::span<std::byte> memory,
                           SlabCut cut);

// Between a byte for each of `count` 4-bit codes and two to a byte, the low half first. An odd
// count leaves the last half byte as it was.
void pack_halves(const std::byte* codes, int64_t count, std::byte* packed);
void unpack_halves(const std::byte* packed, int64_t count, std::byte* codes);

}  // namespace ulpgate
