#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <cstring>
#include <functional>

#include "core/parallel.hpp"
#include "core/walk.hpp"
#include "harness/fill/paint.hpp"
#include "harness/memory/tensor_data.hpp"
#include "tests/numerics/evaluated.hpp"

namespace ulpgate::test {
namespace {

Tensor tensor_of(DType dtype, const Dims& dims, std::string_view tag) {
  return {"t", dtype, dims, parse_layout(tag, dims)};
}

// A kernel's way to an element, by its offset alone.
double peek(const TensorData& data, int64_t offset) {
  const DType dtype = data.view().dtype;
  const std::byte* address = data.buffer().data() + offset * info(dtype).bits / 8;
  const std::byte half = *address >> (offset % 2 * 4);
  return load_element(dtype, is_packed(dtype) ? &half : address);
}

void poke(const TensorData& data, int64_t offset, double value) {
  const DType dtype = data.view().dtype;
  std::byte* address = data.buffer().data() + offset * info(dtype).bits / 8;
  if (!is_packed(dtype)) return store_element(dtype, address, value);
  std::byte half{};
  store_element(dtype, &half, value);
  const int64_t shift = offset % 2 * 4;
  *address = (*address & (std::byte{0xf0} >> shift)) | half << shift;
}

// Returns the offsets that hold no element.
std::vector<int64_t> for_each_element(const Tensor& tensor,
                                      const std::function<void(int64_t, int64_t)>& visit) {
  std::vector<bool> is_used(tensor.layout.span(tensor.dims));
  for (int64_t index = 0; index < tensor.count(); ++index) {
    const int64_t offset = tensor.layout.offset(coordinates_of(index, tensor.dims));
    is_used.at(offset) = true;
    visit(index, offset);
  }
  std::vector<int64_t> unused;
  for (int64_t offset = 0; offset < std::ssize(is_used); ++offset) {
    if (!is_used[offset]) unused.push_back(offset);
  }
  return unused;
}

void check_round_trip(const Tensor& tensor) {
  TensorData input(tensor, MemoryNeeds{});
  paint(Pattern::full_range(tensor.dtype), Random{3}, 0, input.view());
  input.publish();
  EXPECT_EQ(input.buffer().data() + tensor.bytes(), input.buffer().end());
  TensorData output(tensor, MemoryNeeds{});
  int64_t misplaced = 0;
  std::vector<int64_t> unused;
  const auto run = [&](const std::function<void()>& also) {
    output.poison(nullptr);
    unused = for_each_element(tensor, [&](int64_t index, int64_t offset) {
      misplaced += peek(input, offset) != input.view().get(index) ? 1 : 0;
      poke(output, offset, peek(input, offset));
    });
    also();
    return output.collect();
  };
  EXPECT_TRUE(run([] {}));
  for (int64_t index = 0; index < tensor.count(); ++index) {
    misplaced += output.view().get(index) != input.view().get(index) ? 1 : 0;
  }
  EXPECT_EQ(misplaced, 0);
  EXPECT_TRUE(input.is_unchanged());

  if (!unused.empty()) {
    const int64_t spoilt = unused[Random{4}.below(std::ssize(unused), 0)];
    if (tensor.layout.is_plain()) {
      EXPECT_FALSE(run([&] { poke(output, spoilt, 1); }));
    } else {
      const auto zero = [&] {
        for (const int64_t offset : unused) poke(output, offset, -peek(input, offset));
      };
      EXPECT_TRUE(run(zero) && output.has_zero_padding());
      EXPECT_TRUE(run([&] { zero(), poke(output, spoilt, 1); }) && !output.has_zero_padding());
    }
  }
  poke(input, 0, peek(input, 0) == 1 ? 2 : 1);
  EXPECT_FALSE(input.is_unchanged());
}

TEST(TensorData, PutsEachElementAtItsOffsetAndWatchesTheRest) {
  const std::vector<std::pair<Dims, std::string>> layouts{{{3, 5}, "ab"},
                                                          {{3, 5}, "ba"},
                                                          {{3, 5}, "padded"},
                                                          {{33, 7}, "tiled"},
                                                          {{2, 19, 21}, "aBx16b"},
                                                          {{1, 16, 70}, "aBx8b"},
                                                          {{9, 11, 2}, "ABx2b4a4b"},
                                                          {{36, 70}, "BA16a64b2a"},
                                                          {{36, 70}, "BA16a64b4a"},
                                                          {{35, 70}, "BA16a64b2a"},
                                                          {{5, 1, 7}, "BAc2a3b2a"}};
  for (const DType dtype : {DType::f32, DType::bf16, DType::s8, DType::s4, DType::f4_e2m1}) {
    for (const auto& [dims, tag] : layouts) {
      SCOPED_TRACE(std::string(to_string(dtype)) + " " + tag);
      check_round_trip(tensor_of(dtype, dims, tag));
    }
    check_round_trip({"t", dtype, {3, 3}, strided_layout({7, 2}, {3, 3})});
  }
}

// Only inputs take turns, so the same tensor as an output shows what the memory must hold.
TEST(TensorData, HoldsALargeInputOnceInEitherForm) {
  const Tensor tensors[] = {tensor_of(DType::f32, {2050, 2111}, "BA16a64b"),
                            tensor_of(DType::bf16, {4096, 2112}, "BA16a64b2a"),
                            tensor_of(DType::f32, {1, 70, 250, 251}, "aBx16b"),
                            tensor_of(DType::f32, {9000, 12, 8}, "aBC16b64c"),
                            tensor_of(DType::f32, {19, 300000}, "AB16a64b"),
                            tensor_of(DType::f32, {2050, 2111}, "padded"),
                            {"t", DType::s8, {999, 6000}, strided_layout({3, 3001}, {999, 6000})}};
  const auto bytes_of = [](const std::byte* data, size_t size) {
    return std::string_view(reinterpret_cast<const char*>(data), size);
  };
  for (const Tensor& tensor : tensors) {
    SCOPED_TRACE(to_string(tensor.dims));
    Tensor as_output = tensor;
    as_output.kind = TensorKind::output;
    TensorData twice(as_output, MemoryNeeds{});
    const auto once = std::make_shared<TensorData>(tensor, MemoryNeeds{});
    ASSERT_EQ(once->view().data, once->buffer().data());
    ASSERT_NE(twice.view().data, twice.buffer().data());
    paint(Pattern::full_range(tensor.dtype), Random{3}, 0, twice.view());
    copy(twice.view(), once->view());
    twice.publish();
    for (int run = 0; run < 2; ++run) {
      {
        const Publication publication({once, once});
        EXPECT_TRUE(bytes_of(once->buffer().data(), tensor.bytes()) ==
                    bytes_of(twice.buffer().data(), tensor.bytes()));
        EXPECT_TRUE(once->is_unchanged());
      }
      const size_t size = tensor.count() * info(tensor.dtype).bytes;
      EXPECT_TRUE(bytes_of(once->view().data, size) == bytes_of(twice.view().data, size));
    }
  }
}

TEST(TensorData, TellsAnUnwrittenElementFromOneThatEqualsThePoison) {
  for (const DType dtype : {DType::s8, DType::u4, DType::s32, DType::f8_e4m3}) {
    SCOPED_TRACE(to_string(dtype));
    const Tensor tensor = tensor_of(dtype, {3, 5}, "ba");
    TensorData first(tensor, MemoryNeeds{});
    TensorData second(tensor, MemoryNeeds{});
    first.poison(nullptr);
    second.poison_for_second_run();
    const double poison = peek(first, 0);
    for (int64_t offset = 0; offset < 15; ++offset) {
      if (offset == 7) continue;
      if (offset % 2 != 0) poke(first, offset, 1);
      poke(second, offset, offset % 2 != 0 ? 1 : poison);
    }
    ASSERT_TRUE(first.collect() && second.collect());
    EXPECT_TRUE(first.may_be_unwritten());
    EXPECT_EQ(first.unwritten(second).count, 1);
    EXPECT_EQ(first.unwritten(second).first, (Dims{1, 2}));
  }
}

TEST(Poison, IsANanThatKernelsDoNotMake) {
  for (const DType dtype : {DType::f32, DType::f16, DType::bf16}) {
    TensorData data(tensor_of(dtype, {3}, "a"), MemoryNeeds{});
    data.poison(nullptr);
    std::memset(data.view().address(1), 0xff, info(dtype).bytes);
    data.view().set(2, NAN);
    EXPECT_TRUE(std::isnan(data.view().get(0)));
    EXPECT_TRUE(is_poison(data.view(), 0));
    EXPECT_FALSE(is_poison(data.view(), 1) || is_poison(data.view(), 2));
  }
}

TEST(View, CopiesBetweenAnyTwoOrders) {
  const Random random{5};
  for (int64_t round = 0; round < 40; ++round) {
    const DType dtype = std::array{DType::u8, DType::f16, DType::s32, DType::f64}.at(round % 4);
    const Dims dims{1 + random.fork(1).below(3, round), 1 + random.fork(2).below(90, round),
                    1 + random.fork(3).below(round % 3 == 0 ? 12 : 90, round)};
    const std::array<std::string_view, 4> tags{"abc", "acb", "cba", "bac"};
    const TensorData from(tensor_of(dtype, dims, tags.at(random.fork(4).below(4, round))), dtype);
    const TensorData to(tensor_of(dtype, dims, tags.at(random.fork(5).below(4, round))), dtype);
    paint(Pattern::integers(0, 255), random.fork(round), 0, from.view());
    const int64_t count = element_count(dims);
    std::vector<double> want(count);
    for (int64_t i = 0; i < count; ++i) want[i] = from.view().get(i);
    on_every_target([&](const char* target) {
      paint({}, random, 0, to.view());
      copy(from.view(), to.view());
      std::vector<double> got(count);
      const int64_t cut = random.below(count, round);
      to.view().read(0, cut, got.data());
      to.view().read(cut, count - cut, got.data() + cut);
      EXPECT_EQ(got, want) << to_string(dims) << " " << target;
    });
  }
}

TEST(Walk, ReadsAcrossALayoutAsTheViewDoes) {
  for (const std::string_view tag : {"acb", "cba", "bac", "bca"}) {
    const TensorData data(tensor_of(DType::bf16, {3, 203, 131}, tag), DType::bf16);
    paint(Pattern::normal(), Random{6}, 0, data.view());
    std::vector<double> want(data.view().count());
    data.view().read(0, std::ssize(want), want.data());
    std::vector<double> got(want.size());
    const Walk walk(data.view());
    parallel_pieces(std::ssize(got), 500,
                    [&](int64_t first, int64_t count) { walk.read(first, count, &got[first]); });
    EXPECT_TRUE(same_bits(got, want)) << tag;
  }
}

TEST(View, StretchesEachExtentByAWholeFactor) {
  std::array<double, 4> values{1, 2, 3, 4};
  const View view{DType::f64, {2, 2}, {2, 1}, reinterpret_cast<std::byte*>(values.data())};
  std::vector<double> got(24);
  view.stretched({2, 2, 6}).read(0, 24, got.data());
  EXPECT_EQ(got, (std::vector<double>{1, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 4,
                                      1, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 4}));
}

}  // namespace
}  // namespace ulpgate::test
