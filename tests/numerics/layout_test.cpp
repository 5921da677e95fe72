#include "core/layout.hpp"

#include <gtest/gtest.h>

#include "core/error.hpp"

namespace ulpgate::test {
namespace {

TEST(Layout, PlainTagsGiveTheirStrides) {
  const Dims dims{2, 3, 4, 5};
  EXPECT_EQ(parse_layout("abx", dims).strides, (Dims{60, 20, 5, 1}));
  EXPECT_EQ(parse_layout("axb", dims).strides, (Dims{60, 1, 15, 3}));
  EXPECT_EQ(parse_layout("NHWC", dims), parse_layout("acdb", dims));
  EXPECT_EQ(parse_layout("xba", dims).strides, (Dims{1, 2, 30, 6}));
  EXPECT_EQ(parse_layout("padded", dims).strides, (Dims{3072, 1024, 32, 1}));
  EXPECT_EQ(parse_layout("axb", {7}).strides, Dims{1});
}

TEST(Layout, BlockedTagsPadAndNest) {
  const Layout channels = parse_layout("nChw8c", {2, 17, 4, 5});
  EXPECT_EQ(channels.offset({1, 10, 2, 3}), 480 + 160 + 2 * 40 + 3 * 8 + 2);
  EXPECT_EQ(channels.span({2, 17, 4, 5}), 2 * 24 * 20);
  EXPECT_EQ(parse_layout("tiled", {40, 70}).offset({33, 65}), (3 + 2) * 1024 + 32 + 1);
  EXPECT_EQ(parse_layout("AB2b4a2b", {4, 4}).offset({1, 3}), 8 + 2 + 1);
}

TEST(Layout, AliasesAndWildcardsNameTheirAxes) {
  const Dims dims{2, 3, 20, 5, 7};
  EXPECT_EQ(parse_layout("gOIhw8i16o2i", dims), parse_layout("aBCde8c16b2c", dims));
  EXPECT_EQ(parse_layout("ldgoi", dims), parse_layout("abdec", dims));
  EXPECT_EQ(parse_layout("ldOi32o", {2, 3, 4, 5}), parse_layout("abDc32d", {2, 3, 4, 5}));
  EXPECT_EQ(parse_layout("aBCx8b4c", {3, 9}), parse_layout("aB8b", {3, 9}));
  EXPECT_EQ(parse_layout("aBx8b", {3}), row_major({3}));
  EXPECT_EQ(parse_layout("aBx8b", {3, 0, 2}).span({3, 0, 2}), 0);
}

TEST(Layout, GivesItsTagBack) {
  for (const std::string_view tag : {"abc", "cab", "aBc8b", "aCB16b64c2b", "aBC16b64c"}) {
    EXPECT_EQ(tag_of(parse_layout(tag, {3, 70, 130}), {3, 70, 130}), tag);
    const Layout one_tile = parse_layout(tag, {1, 5, 130});
    EXPECT_EQ(parse_layout(tag_of(one_tile, {1, 5, 130}), {1, 5, 130}), one_tile) << tag;
  }
}

TEST(Layout, RefusesWhatDescribesNoLayout) {
  EXPECT_THROW(parse_layout("abq", {2, 3, 4}), InputError);
  EXPECT_THROW(parse_layout("ab8", {2, 3}), InputError);
  EXPECT_THROW(parse_layout("abc", {2, 3}), Unsupported);
  EXPECT_THROW(strided_layout({2, 1}, {2, 3}), InputError);
  EXPECT_EQ(strided_layout({9, 2}, {2, 3}).span({2, 3}), 14);
}

}  // namespace
}  // namespace ulpgate::test
