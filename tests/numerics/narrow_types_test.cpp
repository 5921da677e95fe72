#include <gtest/gtest.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstring>
#include <map>
#include <numeric>
#include <set>

#include "core/float_math.hpp"
#include "core/simd/convert.hpp"
#include "harness/fill/catalog.hpp"
#include "harness/fill/paint.hpp"
#include "tests/numerics/evaluated.hpp"
#include "tests/python/python_test.hpp"

namespace ulpgate::test {
namespace {

const std::map<DType, std::string> ml_dtypes_names{{DType::f8_e4m3, "float8_e4m3fn"},
                                                   {DType::f8_e5m2, "float8_e5m2"},
                                                   {DType::f4_e2m1, "float4_e2m1fn"},
                                                   {DType::e8m0, "float8_e8m0fnu"},
                                                   {DType::s4, "int4"},
                                                   {DType::u4, "uint4"}};

// ml_dtypes makes a NaN where ulpgate saturates, and truncates to an integer, so those steps come
// first.
constexpr std::string_view oracle = R"(
import glob, ml_dtypes, numpy as np
for path in glob.glob('*.in'):
    name = path[:-3]
    kind = getattr(ml_dtypes, name)
    info = ml_dtypes.iinfo(kind) if 'int' in name else ml_dtypes.finfo(kind)
    np.arange(1 << info.bits, dtype=np.uint8).view(kind).astype(np.float64).tofile(name + '.values')
    x = np.fromfile(path, np.float32)
    if name != 'float8_e5m2':
        x = np.clip(x, np.float32(info.min), np.float32(info.max))
    (np.rint(x) if 'int' in name else x).astype(kind).tofile(name + '.codes')
)";

std::vector<double> every_value(DType dtype) {
  std::vector<uint8_t> codes(every_value_count(dtype));
  std::iota(codes.begin(), codes.end(), 0);
  std::vector<double> values(codes.size());
  load_elements(dtype, reinterpret_cast<std::byte*>(codes.data()), std::ssize(codes),
                values.data());
  return values;
}

// Every finite value, the tie beyond it, and that tie's neighbours in T.
template <class T>
std::vector<T> boundaries(DType dtype) {
  std::vector<T> values{FLT_MAX, INFINITY, -FLT_TRUE_MIN};
  if (dtype == DType::e8m0) values.pop_back();
  for (const double value : every_value(dtype)) {
    if (!std::isfinite(value)) continue;
    values.push_back(static_cast<T>(value));
    // ml_dtypes rounds all of e8m0's lowest binade up, where f32 is subnormal.
    if (value == 0x1p-127) continue;
    const auto tie = static_cast<T>(value + std::copysign(Grid(dtype).gap(value) / 2, value));
    values.insert(values.end(), {tie, std::nextafter(tie, T{0}), std::nextafter(tie, 4 * tie)});
  }
  return values;
}

template <class T>
void expect_codes(DType dtype, const std::string& want) {
  const std::vector<T> values = boundaries<T>(dtype);
  std::string one_by_one(values.size(), 0);
  for (size_t i = 0; i < values.size(); ++i) {
    store_element(dtype, reinterpret_cast<std::byte*>(&one_by_one[i]), values[i]);
  }
  EXPECT_EQ(one_by_one, want);
  on_every_target([&](const char* target) {
    std::string codes(values.size(), 0);
    store_elements(dtype, values.data(), std::ssize(values),
                   reinterpret_cast<std::byte*>(codes.data()));
    EXPECT_EQ(codes, want) << target;
  });
}

using NarrowTypes = PythonTest;

TEST_F(NarrowTypes, AgreeWithMlDtypesOnEveryValueAndBoundary) {
  require("ml_dtypes");
  if (IsSkipped()) return;
  for (const auto& [dtype, name] : ml_dtypes_names) {
    const std::vector<float> values = boundaries<float>(dtype);
    folder_.write(name + ".in", {reinterpret_cast<const char*>(values.data()), 4 * values.size()});
  }
  const Outcome python = run_python(std::string(oracle));
  ASSERT_EQ(python.status, 0) << python;
  for (const auto& [type, name] : ml_dtypes_names) {
    SCOPED_TRACE(name);
    const DType dtype = type;
    const std::string bytes = read_file(folder_.path(name + ".values"));
    std::vector<double> values(bytes.size() / sizeof(double));
    std::memcpy(values.data(), bytes.data(), bytes.size());
    on_every_target(
        [&](const char* target) { EXPECT_TRUE(same_bits(every_value(dtype), values)) << target; });
    for (size_t code = 0; code < values.size(); ++code) {
      const auto byte = static_cast<std::byte>(code);
      EXPECT_TRUE(same_bits({load_element(dtype, &byte)}, {values[code]})) << code;
    }
    // A tie's neighbour in fp64 rounds as its neighbour in f32 does.
    expect_codes<float>(dtype, read_file(folder_.path(name + ".codes")));
    expect_codes<double>(dtype, read_file(folder_.path(name + ".codes")));
  }
}

TEST_F(NarrowTypes, RoundWhatTheyCannotHold) {
  EXPECT_EQ(round_to(DType::f8_e4m3, -INFINITY), -448);
  EXPECT_TRUE(std::isnan(round_to(DType::f8_e4m3, NAN)));
  EXPECT_TRUE(std::isnan(round_to(DType::f8_e5m2, NAN)));
  EXPECT_EQ(round_to(DType::f4_e2m1, NAN), 0);
  EXPECT_EQ(round_to(DType::e8m0, -3.5), 4);
  EXPECT_EQ(round_to(DType::e8m0, 0), 0x1p-127);
  const std::vector<double> values = every_value(DType::f4_e3m0);
  EXPECT_THAT(std::span(values).first(8), testing::ElementsAre(0, 0.25, 0.5, 1, 2, 4, 8, 16));
  EXPECT_EQ(round_to(DType::f4_e3m0, 0.125), 0);
  EXPECT_EQ(round_to(DType::f4_e3m0, -3), -4);
}

std::vector<double> painted(std::string_view fill, DType dtype, int64_t count) {
  std::vector<double> memory(count);
  const View view{dtype, {count}, {1}, reinterpret_cast<std::byte*>(memory.data())};
  paint(general_pattern(Spec::parse(fill), dtype), Random{1}, 0, view);
  std::vector<double> values(count);
  view.read(0, count, values.data());
  return values;
}

std::set<double> finite_among(std::vector<double> values) {
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  return {values.begin(), values.end()};
}

TEST(Fills, FullRangeHasEveryFiniteValueAndRunsOfTheEnds) {
  for (const DType dtype : kernel_dtypes()) {
    SCOPED_TRACE(to_string(dtype));
    const std::vector<double> values = painted("full-range", dtype, 6000);
    EXPECT_TRUE(std::ranges::all_of(values, is_finite));
    for (const double end : {info(dtype).lowest, info(dtype).max}) {
      EXPECT_NE(std::search_n(values.begin(), values.end(), 8, end), values.end()) << end;
    }
    if (info(dtype).bytes > 1) {
      EXPECT_GT(finite_among(values).size(), 4000);
    } else if (dtype != DType::boolean) {
      EXPECT_EQ(finite_among(values), finite_among(every_value(dtype)));
    }
  }
}

TEST(Fills, SuitEachNarrowFloat) {
  for (const DType dtype : kernel_dtypes()) {
    SCOPED_TRACE(to_string(dtype));
    if (info(dtype).bytes > 1) continue;
    const int64_t base = index_base(dtype);
    EXPECT_EQ(std::ssize(finite_among(painted("index", dtype, base))), base);
    if (!is_byte_float(dtype)) continue;
    EXPECT_EQ(finite_among(painted("every-value", dtype, every_value_count(dtype))),
              finite_among(every_value(dtype)));
    for (const GeneralFill& fill : general_fills()) {
      if (fill.name == "every-value" || fill.name == "exponents") continue;
      const std::vector<double> values = painted(fill.name, dtype, 200);
      EXPECT_TRUE(std::ranges::all_of(values, is_finite)) << fill.name;
      EXPECT_LT(std::ranges::count(values, 0.0), 100) << fill.name;
    }
  }
}

}  // namespace
}  // namespace ulpgate::test
