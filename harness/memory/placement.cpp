#include "harness/memory/placement.hpp"

#include <algorithm>
#include <cstring>

#include "core/parallel.hpp"
#include "core/simd/loop.hpp"

namespace ulpgate {
namespace {

constexpr int64_t pairs_per_task = 1 << 16;

// Indices along one axis: `first`, plus any digits below `extents`, each worth its `steps`.
struct Stretch {
  int64_t first = 0;
  Dims extents;
  Dims steps;
};

// A whole padded axis. Its digits count the tiles, and then the axis's blocks within one.
Stretch whole_axis(const Layout& layout, const Dims& dims, int64_t axis) {
  Dims extents{layout.padded(dims)[axis]};
  for (const Block& block : layout.blocks) {
    if (block.axis != axis) continue;
    extents.front() /= block.extent;
    extents.push_back(block.extent);
  }
  return {0, extents, row_major_strides(extents)};
}

enum class Side : uint8_t { below, above };

// The indices on one side of `limit`: for each digit, those that first differ from it there.
std::vector<Stretch> beside(const Stretch& whole, int64_t limit, Side side) {
  std::vector<Stretch> stretches;
  Stretch rest = whole;
  for (size_t level = 0; level < whole.extents.size(); ++level) {
    const int64_t step = whole.steps[level];
    const int64_t digit = (limit - rest.first) / step;
    Stretch part = rest;
    part.extents[level] = side == Side::below ? digit : whole.extents[level] - digit - 1;
    if (side == Side::above) part.first += (digit + 1) * step;
    if (part.extents[level] > 0) stretches.push_back(part);
    rest.first += digit * step;
    rest.extents[level] = 1;
  }
  return stretches;
}

// Extends `view` by a stretch along an axis on which index i lies at offset(i).
template <class Offset>
View extended(View view, const Stretch& stretch, const Offset& offset) {
  view.data += offset(stretch.first) * info(view.dtype).bytes;
  for (size_t level = 0; level < stretch.extents.size(); ++level) {
    if (stretch.extents[level] == 1) continue;
    view.dims.push_back(stretch.extents[level]);
    view.strides.push_back(offset(stretch.steps[level]));
  }
  return view;
}

View extended(const View& view, const Stretch& stretch, const Layout& layout, int64_t axis) {
  return extended(view, stretch, [&](int64_t index) { return layout.offset(axis, index); });
}

}  // namespace

std::vector<Box> element_boxes(const View& plain, const Layout& layout, std::byte* memory) {
  if (plain.count() == 0) return {};
  const Layout strided{plain.strides, {}};
  std::vector<Box> boxes{{{plain.dtype, {1}, {1}, plain.data}, {plain.dtype, {1}, {1}, memory}}};
  for (int64_t axis = 0; axis < std::ssize(plain.dims); ++axis) {
    std::vector<Box> deeper;
    for (const Stretch& stretch :
         beside(whole_axis(layout, plain.dims, axis), plain.dims[axis], Side::below)) {
      for (const Box& box : boxes) {
        deeper.push_back({extended(box.plain, stretch, strided, axis),
                          extended(box.placed, stretch, layout, axis)});
      }
    }
    boxes = std::move(deeper);
  }
  return boxes;
}

std::vector<View> padding_boxes(const View& plain, const Layout& layout, std::byte* memory) {
  if (plain.count() == 0) return {};
  std::vector<View> boxes;
  for (int64_t axis = 0; axis < std::ssize(plain.dims); ++axis) {
    for (const Stretch& stretch :
         beside(whole_axis(layout, plain.dims, axis), plain.dims[axis] - 1, Side::above)) {
      View box = extended({plain.dtype, {1}, {1}, memory}, stretch, layout, axis);
      for (int64_t other = 0; other < std::ssize(plain.dims); ++other) {
        if (other != axis)
          box = extended(box, whole_axis(layout, plain.dims, other), layout, other);
      }
      boxes.push_back(box.in_memory_order());
    }
  }
  return boxes;
}

std::optional<SlabCut> slab_cut(const Tensor& tensor, int64_t bytes) {
  const Layout& layout = tensor.layout;
  for (const int64_t axis : memory_order(tensor.dims, layout.strides)) {
    if (tensor.dims[axis] == 1) continue;
    const int64_t tile = layout.padded(Dims(tensor.dims.size(), 1))[axis];
    const int64_t extent = tile * ceil_div(bytes, layout.strides[axis] * info(tensor.dtype).bytes);
    return extent < tensor.dims[axis] ? std::optional(SlabCut{axis, extent}) : std::nullopt;
  }
  return std::nullopt;
}

std::vector<Slab> slabs_of(const View& plain, const Layout& layout, std::span<std::byte> memory,
                           SlabCut cut) {
  const auto [axis, step] = cut;
  const int64_t extent = plain.dims[axis];
  const int64_t size = info(plain.dtype).bytes;
  std::vector<Slab> slabs;
  for (int64_t first = 0; first < extent; first += step) {
    const int64_t end =
        first + step < extent ? layout.offset(axis, first + step) * size : std::ssize(memory);
    slabs.push_back({plain.sliced(axis, first, std::min(step, extent - first)),
                     memory.first(end).subspan(layout.offset(axis, first) * size)});
  }
  return slabs;
}

void pack_halves(const std::byte* codes, int64_t count, std::byte* packed) {
  constexpr std::byte low{0x0f};
  parallel_pieces(count / 2, pairs_per_task, [=](int64_t first, int64_t pairs) {
    simd_for(pairs, [in = codes + 2 * first, out = packed + first](int64_t i) {
      out[i] = (in[2 * i] & low) | in[2 * i + 1] << 4;
    });
  });
  if (count % 2 != 0) packed[count / 2] = (packed[count / 2] & ~low) | (codes[count - 1] & low);
}

void unpack_halves(const std::byte* packed, int64_t count, std::byte* codes) {
  constexpr std::byte low{0x0f};
  parallel_pieces(count / 2, pairs_per_task, [=](int64_t first, int64_t pairs) {
    simd_for(pairs, [in = packed + first, out = codes + 2 * first](int64_t i) {
      const std::byte pair = in[i];
      out[2 * i] = pair & low;
      out[2 * i + 1] = pair >> 4;
    });
  });
  if (count % 2 != 0) codes[count - 1] = packed[count / 2] & low;
}

}  // namespace ulpgate
