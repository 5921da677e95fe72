#include "harness/files/tensor_file.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cmath>
#include <sstream>
#include <vector>

#include "core/error.hpp"
#include "core/text.hpp"
#include "harness/files/tensor_set.hpp"
#include "harness/files/tensor_source.hpp"
#include "harness/files/write_file.hpp"
#include "tests/python/python_test.hpp"
#include "tests/support/replaced.hpp"

namespace ulpgate::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// A row-major tensor that owns its memory.
struct Array {
  Array(DType dtype, const Dims& dims, const std::vector<double>& values = {})
      : data(element_count(dims) * info(dtype).bytes),
        view{dtype, dims, row_major_strides(dims), data.data()} {
    for (size_t i = 0; i < values.size(); ++i) view.set(i, values[i]);
  }

  std::vector<double> values() const {
    std::vector<double> all(view.count());
    view.read(0, view.count(), all.data());
    return all;
  }

  std::vector<std::byte> data;
  View view;
};

std::vector<double> loaded(const std::string& source, DType dtype, const Dims& dims) {
  const Array array(dtype, dims);
  load_tensor_file(source, array.view);
  return array.values();
}

class TensorFile : public PythonTest {
 protected:
  std::string save(const View& view, TensorFormat format = TensorFormat::npy) const {
    return save_tensors(folder_.path("set"), format, std::vector<NamedView>{{"t", view}}).front();
  }

  static void expect_refusal(const std::string& source, const Dims& dims, const char* message,
                             DType dtype = DType::f32) {
    EXPECT_THAT([&] { loaded(source, dtype, dims); },
                testing::ThrowsMessage<InputError>(HasSubstr(message)));
  }

  const Array six_{DType::f32, {2, 3}, {0, 1, 2, 3, 4, 5}};
};

TEST_F(TensorFile, KeepsEveryCodeOfEveryNarrowType) {
  for (const DType dtype : kernel_dtypes()) {
    if (info(dtype).bits > 16 || dtype == DType::boolean) continue;
    const Dims dims{4, int64_t{1} << (info(dtype).bits - 2)};
    Array codes(dtype, dims);
    for (size_t i = 0; i < codes.data.size(); ++i)
      codes.data[i] = std::byte(info(dtype).bytes == 1 ? i : i / 2 >> i % 2 * 8);
    for (const TensorFormat format : {TensorFormat::npy, TensorFormat::safetensors}) {
      const Array back(dtype, dims);
      const std::string source = save(codes.view.permuted({1, 0}), format);
      EXPECT_EQ(load_tensor_file(source, back.view.permuted({1, 0})).changed, 0);
      EXPECT_EQ(back.data, codes.data) << to_string(dtype) << " in " << source;
    }
  }
}

TEST_F(TensorFile, TransposesAndReshapesOnlyWhenAsked) {
  const std::string path = save(six_.view);
  EXPECT_NO_THROW(check_tensor_file(path, {1, 2, 3}));
  expect_refusal(path, {3, 2}, "t.npy: expected shape 3x2, got 2x3; it fits with :transpose");
  expect_refusal(path, {6}, ":reshape takes the elements");
  expect_refusal(path + ":reshape", {7}, "expected shape 7, got 2x3");
  expect_refusal(path + ":T", {3, 2}, "expected :transpose");
  EXPECT_THAT(loaded(path + ":transpose", DType::f32, {3, 2}), ElementsAre(0, 3, 1, 4, 2, 5));
  EXPECT_THAT(loaded(path + ":reshape", DType::f32, {3, 2}), ElementsAre(0, 1, 2, 3, 4, 5));
  EXPECT_THAT(loaded(path + ":Transpose:reshape", DType::f32, {6}), ElementsAre(0, 3, 1, 4, 2, 5));
}

TEST_F(TensorFile, SaysWhatRoundingChanged) {
  const std::string path = save(Array(DType::f32, {5}, {1, 0.1, 1e6, NAN, -INFINITY}).view);
  EXPECT_EQ(load_tensor_file(path, Array(DType::f16, {5}).view).note,
            "2 of 5 values were rounded to f16, 1 of them from outside its range");
  EXPECT_EQ(load_tensor_file(path, Array(DType::s8, {5}).view).changed, 4);
  EXPECT_EQ(load_tensor_file(save(six_.view), Array(DType::bf16, {2, 3}).view).note, "");
}

TEST_F(TensorFile, ReadsBitsAsAnotherType) {
  const std::string path = save(Array(DType::u8, {2, 1}, {0x38, 0xf2}).view);
  EXPECT_THAT(loaded(path + ":as=f8_e4m3", DType::f32, {2}), ElementsAre(1, -160));
  EXPECT_THAT(loaded(path + ":packed=s4", DType::s4, {2, 2}), ElementsAre(-8, 3, 2, -1));
  EXPECT_THAT(loaded(path + ":packed=u4:transpose", DType::u8, {2, 2}), ElementsAre(8, 2, 3, 15));
  expect_refusal(path + ":as=bf16", {2}, "needs elements of 16 bits, got 8");
  expect_refusal(path + ":as=u4", {2}, "the byte 0x38 is no u4");

  save(Array(DType::f8_e4m3, {1}, {1}).view);
  expect_refusal(path, {1}, "its bytes have no type");
  EXPECT_EQ(load_tensor_file(path, Array(DType::f8_e5m2, {1}).view).note,
            "untyped bytes were read as f8_e5m2");
}

TEST(TensorSource, LeavesColonsToPathsAndNames) {
  const TensorSource source = TensorSource::parse("run:1/M.safetensors:dense/Kernel:0:transpose");
  EXPECT_EQ(source.path, "run:1/M.safetensors");
  EXPECT_EQ(source.name, "dense/Kernel:0");
  EXPECT_TRUE(source.transposes);
  EXPECT_EQ(TensorSource::parse("12:30.npy").path, "12:30.npy");
}

TEST_F(TensorFile, SaysWhatIsWrongWithAFile) {
  const std::string npy = read_file(save(six_.view));
  save(six_.view, TensorFormat::safetensors);
  const std::string safetensors = read_file(folder_.path("set.safetensors"));
  const std::pair<std::string, const char*> files[] = {
      {replaced(npy, "<f4", "<c8"), "got '<c8'"},
      {replaced(npy, "'shape'", "'shope'"), "no plain 'shape'"},
      {replaced(npy, "(2, 3,)", "(-2,-3)"), "negative"},
      {npy.substr(0, npy.size() - 1), "expected 24 bytes of data, got 23"},
      {npy.substr(0, 20), "ends within the header"},
      {"1,2,3\n4,5,6\n", "expected a .npy file or a safetensors file"},
      {"PK\3\4", "zip archive"},
      {replaced(safetensors, "F32", "C64"), "no type C64"},
      {replaced(safetensors, "[0,24]", "[0,20]"), "expected data_offsets 24 bytes apart"},
      {replaced(safetensors, "[0,24]", "[8,32]"), "expected 24 bytes of data, got 16"},
      {std::string(8, '\xff') + "{}", "header has at most 64 MiB"},
  };
  for (const auto& [contents, message] : files)
    expect_refusal(folder_.write("bad", contents), {2, 3}, message);
  expect_refusal(folder_.path("set.safetensors:u"), {2, 3}, "the file has 1: \"t\"");
}

TEST_F(TensorFile, ReportsAFullDisk) {
  EXPECT_THROW(write_file("/dev/full", [](std::ostream& file) { file << 1; }), InputError);
}

// Each type holds 4, 2 and 1. The script prints the source of each tensor that it saves.
constexpr const char* save_with_both_libraries = R"(
import ml_dtypes, numpy as np, torch
from safetensors.torch import load_file, save_file
values = np.array([[4, 2, 1, 1], [1, 1, 4, 2]], np.float32)
narrow = dict(f8_e4m3="float8_e4m3fn", f8_e5m2="float8_e5m2", e8m0="float8_e8m0fnu",
              bf16="bfloat16", f4_e2m1="float4_e2m1fn", s4="int4", u4="uint4")
plain = "float64 float32 float16 int64 int32 int16 int8 uint64 uint32 uint16 uint8".split()
for ours, name in [*narrow.items(), *(("f32", name) for name in plain + [">f4", ">i2"])]:
    for order in "CF":
        np.save(name + order, values.astype(name, order=order))
        print(ours, name + order + ".npy")
tensors = {name: torch.tensor(values).to(getattr(torch, name))
           for name in plain + list(narrow.values())[:4]}
nibbles = torch.tensor([[0x46, 0x22], [0x22, 0x46]], dtype=torch.uint8)
tensors["f4"] = nibbles.view(torch.float4_e2m1fn_x2)
save_file(tensors, "all.safetensors", metadata={"format": "pt"})
for name in tensors:
    print("f32", "all.safetensors:" + name)

ours = load_file("ours.safetensors")
assert ours.pop("f4_e2m1").view(torch.uint8).equal(nibbles)
for name, tensor in ours.items():
    assert (tensor.float().numpy() == values).all(), name
for name in [*narrow, "f32", "f16", "s32", "s8", "u8"]:
    array = np.load(f"ours/{name}.npy")
    array = array.view(narrow[name]) if array.dtype.kind == "V" else array
    assert (array.astype(np.float32) == values).all(), name
)";

TEST_F(TensorFile, TradesFilesWithNumpyAndSafetensors) {
  require("numpy ml_dtypes torch safetensors");
  if (IsSkipped()) return;
  const std::vector<double> values{4, 2, 1, 1, 1, 1, 4, 2};
  std::vector<Array> arrays;
  std::vector<NamedView> views;
  for (const DType dtype : kernel_dtypes()) {
    if (dtype == DType::boolean) continue;
    views.push_back(
        {std::string(to_string(dtype)), arrays.emplace_back(dtype, Dims{2, 4}, values).view});
  }
  for (const TensorFormat format : {TensorFormat::npy, TensorFormat::safetensors})
    save_tensors(folder_.path("ours"), format, views);

  const Outcome saved = run_python(save_with_both_libraries);
  ASSERT_EQ(saved.status, 0) << saved;
  std::istringstream lines(saved.out);
  int count = 0;
  for (std::string dtype, source; lines >> dtype >> source; ++count)
    EXPECT_EQ(loaded(folder_.path(source), parse_dtype(dtype), {2, 4}), values) << source;
  EXPECT_EQ(count, 56);
}

}  // namespace
}  // namespace ulpgate::test
