#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/dims.hpp"

namespace ulpgate {

struct Block {
  int64_t axis;
  int64_t extent;
  bool operator==(const Block&) const = default;
};

// Where a tensor's elements lie, in elements. `blocks` describe a dense tile at the bottom,
// outermost first; along a blocked axis the stride leads from one tile to the next.
struct Layout {
  Dims strides;
  std::vector<Block> blocks;

  bool is_plain() const { return blocks.empty(); }
  // What `index` along `axis` adds to an element's offset.
  int64_t offset(int64_t axis, int64_t index) const;
  int64_t offset(const Dims& coordinates) const;
  // `dims`, rounded up to whole tiles.
  Dims padded(const Dims& dims) const;
  // The elements from the first to the last, with gaps and padding.
  int64_t span(const Dims& dims) const;
  bool operator==(const Layout&) const = default;
};

// With no gaps, and the axes in this order from the outermost.
Layout dense_layout(const Dims& dims, const Dims& order, std::vector<Block> blocks = {});
Layout row_major(const Dims& dims);

// Reads benchdnn's tags (abx, acb, nhwc, aBx8b...), with `any` and `undef` as row-major, and:
//   padded  row-major, with the last two axes padded to multiples of 32
//   tiled   32x32 tiles over the last two axes
// Throws InputError for a malformed tag, and Unsupported for one of another rank.
Layout parse_layout(std::string_view tag, const Dims& dims);
// The tag that gives this layout, but for any gaps.
std::string tag_of(const Layout& layout, const Dims& dims);

// Throws InputError unless there is one stride per axis and no two elements overlap.
Layout strided_layout(const Dims& strides, const Dims& dims);

// The axes from the largest stride to the smallest.
Dims memory_order(const Dims& dims, const Dims& strides);

}  // namespace ulpgate
