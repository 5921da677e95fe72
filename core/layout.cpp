#include "core/layout.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <string>

#include "core/error.hpp"
#include "core/text.hpp"

namespace ulpgate {
namespace {

constexpr int64_t tile_edge = 32;
constexpr int64_t max_tile_elements = 1 << 20;

// Tags such as nhwc name the axes in one of these alphabets, each in logical order. A tag has all
// of the capitals, and any of the rest.
constexpr std::array<std::string_view, 5> alphabets{"gOIdhw", "NCdhw", "TNc", "LDNC", "LDigO"};

bool is_digit(char c) { return std::isdigit(static_cast<unsigned char>(c)) != 0; }

// The alphabet in which `letters` names every axis once; 'x' stands for the axes not named.
std::string alphabet_of(const std::string& letters, size_t rank, std::string_view tag) {
  for (const std::string_view alphabet : alphabets) {
    std::string named(alphabet);
    std::erase_if(named, [&](char letter) { return letter >= 'a' && !letters.contains(letter); });
    named = lowercase(named);
    if (std::ranges::is_permutation(named, letters)) return named;
  }
  std::string sorted = letters;
  const auto wildcards = std::erase(sorted, 'x');
  std::sort(sorted.begin(), sorted.end());
  const std::string plain = "abcdefghijkl";
  if (letters.empty() || wildcards > 1 || !plain.starts_with(sorted)) {
    throw InputError("unknown layout '{}'; expected a tag such as abx, acb, nhwc or tiled", tag);
  }
  return wildcards == 0 ? sorted : plain.substr(0, std::max(rank, sorted.size()));
}

// The "8b16a" of a tag.
std::vector<Block> parse_blocks(std::string_view text, const std::string& alphabet,
                                std::string_view tag) {
  std::vector<Block> blocks;
  int64_t tile = 1;
  while (!text.empty()) {
    const size_t digits = std::find_if_not(text.begin(), text.end(), is_digit) - text.begin();
    const size_t axis = digits < text.size() ? alphabet.find(text[digits]) : std::string::npos;
    if (digits == 0 || axis == std::string::npos) {
      throw InputError("layout '{}' has a block on no axis of this tensor", tag);
    }
    const int64_t extent = parse_integer(text.substr(0, digits));
    if (extent < 1 || extent > max_tile_elements / tile) {
      throw InputError("layout '{}': a tile holds 1 to {} elements", tag, max_tile_elements);
    }
    tile *= extent;
    blocks.push_back({static_cast<int64_t>(axis), extent});
    text.remove_prefix(digits + 1);
  }
  return blocks;
}

Layout parse_tag(std::string_view tag, const Dims& dims) {
  const size_t outer = std::find_if(tag.begin(), tag.end(), is_digit) - tag.begin();
  const std::string letters = lowercase(tag.substr(0, outer));
  const std::string alphabet = alphabet_of(letters, dims.size(), tag);
  // A tag with an x serves any rank: what it says of axes past the last is dropped.
  if (alphabet.size() != dims.size() && !letters.contains('x')) {
    throw Unsupported("layout {} does not fit a tensor of rank {}", tag, dims.size());
  }
  Dims order;
  for (const char letter : letters) {
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      const bool is_unnamed = !letters.contains(alphabet[axis]);
      if (letter == 'x' ? is_unnamed : alphabet[axis] == letter) {
        order.push_back(static_cast<int64_t>(axis));
      }
    }
  }
  std::vector<Block> blocks = parse_blocks(lowercase(tag.substr(outer)), alphabet, tag);
  std::erase_if(blocks, [&](const Block& block) { return block.axis >= std::ssize(dims); });
  return dense_layout(dims, order, std::move(blocks));
}

}  // namespace

int64_t Layout::offset(int64_t axis, int64_t index) const {
  int64_t within_tile = 0;
  int64_t stride = 1;
  for (auto block = blocks.rbegin(); block != blocks.rend(); ++block) {
    if (block->axis == axis) {
      within_tile += index % block->extent * stride;
      index /= block->extent;
    }
    stride *= block->extent;
  }
  return index * strides[axis] + within_tile;
}

int64_t Layout::offset(const Dims& coordinates) const {
  int64_t total = 0;
  for (int64_t axis = 0; axis < std::ssize(coordinates); ++axis) {
    total += offset(axis, coordinates[axis]);
  }
  return total;
}

Dims Layout::padded(const Dims& dims) const {
  Dims tile(dims.size(), 1);
  for (const Block& block : blocks) tile[block.axis] *= block.extent;
  std::transform(dims.begin(), dims.end(), tile.begin(), tile.begin(), round_up);
  return tile;
}

int64_t Layout::span(const Dims& dims) const {
  if (element_count(dims) == 0) return 0;
  Dims last = padded(dims);
  for (int64_t& extent : last) --extent;
  return offset(last) + 1;
}

Layout dense_layout(const Dims& dims, const Dims& order, std::vector<Block> blocks) {
  Layout layout{Dims(dims.size()), std::move(blocks)};
  Dims tiles = layout.padded(dims);
  int64_t stride = 1;
  for (const Block& block : layout.blocks) {
    stride *= block.extent;
    tiles[block.axis] /= block.extent;
  }
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    layout.strides[*axis] = stride;
    stride *= std::max<int64_t>(tiles[*axis], 1);
  }
  return layout;
}

Layout row_major(const Dims& dims) { return {row_major_strides(dims), {}}; }

Layout parse_layout(std::string_view tag, const Dims& dims) {
  const std::string word = lowercase(tag);
  if (word == "abx" || word == "any" || word == "undef") return row_major(dims);
  if (word != "padded" && word != "tiled") return parse_tag(tag, dims);
  std::vector<Block> tile;
  for (int64_t axis = std::max<int64_t>(std::ssize(dims) - 2, 0); axis < std::ssize(dims); ++axis) {
    tile.push_back({axis, tile_edge});
  }
  const Layout tiled = dense_layout(dims, all_axes(dims.size()), tile);
  return word == "tiled" ? tiled : row_major(tiled.padded(dims));
}

std::string tag_of(const Layout& layout, const Dims& dims) {
  Dims tiles = layout.padded(dims);
  for (const Block& block : layout.blocks) tiles[block.axis] /= block.extent;
  Dims order = all_axes(dims.size());
  std::ranges::stable_sort(order, std::greater(), [&](int64_t axis) {
    return std::pair(layout.strides[axis], tiles[axis]);
  });
  const auto letter = [](int64_t axis, char a) { return static_cast<char>(a + axis); };
  std::string tag;
  for (const int64_t axis : order) {
    const bool is_blocked = std::ranges::contains(layout.blocks, axis, &Block::axis);
    tag += letter(axis, is_blocked ? 'A' : 'a');
  }
  for (const Block& block : layout.blocks) {
    tag += fmt::format("{}{}", block.extent, letter(block.axis, 'a'));
  }
  return tag;
}

Layout strided_layout(const Dims& strides, const Dims& dims) {
  if (strides.size() != dims.size()) {
    throw InputError("shape {} needs {} strides, got {}", to_string(dims), dims.size(),
                     strides.size());
  }
  if (element_count(dims) == 0) return row_major(dims);
  const Dims order = memory_order(dims, strides);
  double reach = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    if (strides[*axis] < 0 || (dims[*axis] > 1 && static_cast<double>(strides[*axis]) < reach)) {
      throw InputError("strides {} make elements of shape {} overlap", to_string(strides),
                       to_string(dims));
    }
    reach += static_cast<double>(strides[*axis]) * static_cast<double>(dims[*axis] - 1);
  }
  if (reach > max_elements) {
    throw InputError("strides {} are too large: the limit is 2^40 elements", to_string(strides));
  }
  return {strides, {}};
}

Dims memory_order(const Dims& dims, const Dims& strides) {
  // An axis of extent 1 has no meaningful stride, so it goes outermost.
  const auto weight = [&](int64_t axis) { return dims[axis] == 1 ? INT64_MAX : strides[axis]; };
  Dims order = all_axes(dims.size());
  std::stable_sort(order.begin(), order.end(),
                   [&](int64_t a, int64_t b) { return weight(a) > weight(b); });
  return order;
}

}  // namespace ulpgate
