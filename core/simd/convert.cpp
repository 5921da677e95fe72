#include "core/simd/convert.hpp"

#include <algorithm>
#include <cstring>
#include <functional>

#include "core/simd/loop.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/simd/convert.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// Highway 1.0.3 truncates to bf16 and, without F16C, mishandles f16's infinities, so both types
// are converted by hand.
HWY_BEFORE_NAMESPACE();
namespace ulpgate::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <class D, class Bits>
HWY_INLINE auto f16_to_f32(D d, Bits half) {
  const hn::RebindToUnsigned<D> du;
  const auto shifted = hn::ShiftLeft<13>(hn::And(half, hn::Set(du, 0x7fff)));
  const auto rebiased = hn::BitCast(d, hn::Add(shifted, hn::Set(du, (127 - 15) << 23)));
  // A subnormal has been given the exponent -15 and a hidden bit, which this takes back.
  const auto min_normal = hn::Set(d, 0x1p-14F);
  const auto subnormal = hn::Sub(hn::Add(rebiased, rebiased), min_normal);
  const auto nonfinite = hn::Or(rebiased, hn::BitCast(d, hn::Set(du, 0x7f800000)));
  auto magnitude = hn::IfThenElse(hn::Lt(rebiased, min_normal), subnormal, rebiased);
  magnitude = hn::IfThenElse(hn::Gt(rebiased, hn::Set(d, 65504.0F)), nonfinite, magnitude);
  return hn::CopySignToAbs(magnitude, hn::BitCast(d, hn::ShiftLeft<16>(half)));
}

// The bits above `dropped`, rounded to nearest even.
template <int dropped, class DU, class Bits>
HWY_INLINE Bits round_off(DU du, Bits bits) {
  const auto odd = hn::And(hn::ShiftRight<dropped>(bits), hn::Set(du, 1));
  const auto below_half = hn::Set(du, (1U << (dropped - 1)) - 1);
  return hn::ShiftRight<dropped>(hn::Add(bits, hn::Add(below_half, odd)));
}

template <class D, class V>
HWY_INLINE auto f32_to_f16(D d, V value) {
  const hn::RebindToUnsigned<D> du;
  const auto magnitude = hn::Min(hn::Abs(value), hn::Set(d, 65536.0F));
  const auto normal =
      round_off<13>(du, hn::Sub(hn::BitCast(du, magnitude), hn::Set(du, (127 - 15) << 23)));
  // At 0.5, f32's last bit is worth 2^-24, as f16's is below its normal range.
  const auto subnormal =
      hn::And(hn::BitCast(du, hn::Add(magnitude, hn::Set(d, 0.5F))), hn::Set(du, 0x7ff));
  const auto is_subnormal = hn::RebindMask(du, hn::Lt(magnitude, hn::Set(d, 0x1p-14F)));
  auto half = hn::IfThenElse(is_subnormal, subnormal, normal);
  half = hn::IfThenElse(hn::RebindMask(du, hn::IsNaN(value)), hn::Set(du, 0x7e00), half);
  return hn::Or(half, hn::And(hn::ShiftRight<16>(hn::BitCast(du, value)), hn::Set(du, 0x8000)));
}

template <class D, class V>
HWY_INLINE auto f32_to_bf16(D /*d*/, V value) {
  const hn::RebindToUnsigned<D> du;
  const auto bits = hn::BitCast(du, value);
  const auto quiet = hn::Or(hn::ShiftRight<16>(bits), hn::Set(du, 0x40));
  return hn::IfThenElse(hn::RebindMask(du, hn::IsNaN(value)), quiet, round_off<16>(du, bits));
}

// These two convert whole vectors of f32, f16 or bf16, and return how many elements that was.
int64_t load_vectors(DType dtype, const std::byte* from, int64_t count, double* to) {
  const hn::ScalableTag<double> d;
  const hn::Rebind<float, decltype(d)> df;
  const hn::Rebind<uint32_t, decltype(d)> du;
  const hn::Rebind<uint16_t, decltype(d)> dh;
  const auto lanes = static_cast<int64_t>(hn::Lanes(d));
  const int64_t whole = count / lanes * lanes;
  const auto* floats = reinterpret_cast<const float*>(from);
  const auto* halves = reinterpret_cast<const uint16_t*>(from);
  for (int64_t i = 0; i < whole; i += lanes) {
    if (dtype == DType::f32) {
      hn::StoreU(hn::PromoteTo(d, hn::LoadU(df, floats + i)), d, to + i);
      continue;
    }
    const auto half = hn::PromoteTo(du, hn::LoadU(dh, halves + i));
    const auto single =
        dtype == DType::f16 ? f16_to_f32(df, half) : hn::BitCast(df, hn::ShiftLeft<16>(half));
    hn::StoreU(hn::PromoteTo(d, single), d, to + i);
  }
  return whole;
}

int64_t store_vectors(DType dtype, const float* from, int64_t count, std::byte* to) {
  if (dtype == DType::f32) {
    std::memcpy(to, from, count * sizeof(float));
    return count;
  }
  const hn::ScalableTag<float> d;
  const hn::Rebind<int32_t, decltype(d)> di;
  const hn::Rebind<uint16_t, decltype(d)> dh;
  const auto lanes = static_cast<int64_t>(hn::Lanes(d));
  const int64_t whole = count / lanes * lanes;
  for (int64_t i = 0; i < whole; i += lanes) {
    const auto value = hn::LoadU(d, from + i);
    const auto half = dtype == DType::f16 ? f32_to_f16(d, value) : f32_to_bf16(d, value);
    hn::StoreU(hn::DemoteTo(dh, hn::BitCast(di, half)), dh, reinterpret_cast<uint16_t*>(to) + i);
  }
  return whole;
}

SimdWidth target_width() {
  if (HWY_TARGET == HWY_AVX2) return SimdWidth::avx2;
  return HWY_TARGET <= HWY_AVX3 ? SimdWidth::avx512 : SimdWidth::baseline;
}

}  // namespace ulpgate::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "core/byte_float.hpp"

namespace ulpgate {
namespace {

HWY_EXPORT(load_vectors);
HWY_EXPORT(store_vectors);
HWY_EXPORT(target_width);

bool is_highway_float(DType dtype) {
  return dtype == DType::f32 || dtype == DType::f16 || dtype == DType::bf16;
}

// Loads any type that Highway does not.
void load_plain(DType dtype, const std::byte* from, int64_t count, double* to) {
  const auto each = [&]<class T>(T, auto decode) {
    simd_for(count, [=](int64_t i) { to[i] = decode(reinterpret_cast<const T*>(from)[i]); });
  };
  if (dtype == DType::f64) return each(double{}, std::identity());
  if (dtype == DType::s32) return each(int32_t{}, std::identity());
  if (is_byte_float(dtype)) {
    return each(uint8_t{}, [codes = ByteFloat(dtype)](uint8_t code) { return codes.decode(code); });
  }
  const DTypeInfo& type = info(dtype);
  each(uint8_t{}, [mask = (1 << type.bits) - 1, sign = static_cast<int32_t>(-type.lowest)](
                      int32_t code) { return ((code & mask) ^ sign) - sign; });
}

template <class Real>
void store_plain(DType dtype, const Real* from, int64_t count, std::byte* to) {
  const auto each = [&]<class T>(T, auto encode) {
    simd_for(count, [=](int64_t i) { reinterpret_cast<T*>(to)[i] = encode(from[i]); });
  };
  if (dtype == DType::f64) return each(double{}, std::identity());
  if (dtype == DType::boolean) return each(uint8_t{}, [](Real x) { return x != 0; });
  if (is_byte_float(dtype)) {
    return each(uint8_t{}, [codes = ByteFloat(dtype)](Real x) { return codes.encode(x); });
  }
  const DTypeInfo& type = info(dtype);
  const auto saturated = [lowest = type.lowest, max = type.max](double x) {
    const double held = smaller(larger(x == x ? x : 0, lowest), max);
    return static_cast<int32_t>((held + rounding_shift) - rounding_shift);
  };
  if (dtype == DType::s32) return each(int32_t{}, saturated);
  each(uint8_t{}, [=, mask = (1 << type.bits) - 1](Real x) { return saturated(x) & mask; });
}

}  // namespace

SimdWidth simd_width() { return HWY_DYNAMIC_DISPATCH(target_width)(); }

void load_elements(DType dtype, const std::byte* from, int64_t count, double* to) {
  if (!is_highway_float(dtype)) return load_plain(dtype, from, count, to);
  for (int64_t i = HWY_DYNAMIC_DISPATCH(load_vectors)(dtype, from, count, to); i < count; ++i) {
    to[i] = load_element(dtype, from + i * info(dtype).bytes);
  }
}

void store_elements(DType dtype, const float* from, int64_t count, std::byte* to) {
  if (!is_highway_float(dtype)) return store_plain(dtype, from, count, to);
  for (int64_t i = HWY_DYNAMIC_DISPATCH(store_vectors)(dtype, from, count, to); i < count; ++i) {
    store_element(dtype, to + i * info(dtype).bytes, from[i]);
  }
}

void store_elements(DType dtype, const double* from, int64_t count, std::byte* to) {
  if (!is_highway_float(dtype)) return store_plain(dtype, from, count, to);
  const Grid grid(dtype);
  // Rounding in fp64 first makes the way through f32 exact.
  StripOf<float> singles;
  for (int64_t done = 0; done < count; done += strip_length) {
    const int64_t length = std::min(strip_length, count - done);
    simd_for(length, [=, out = singles.data()](int64_t i) {
      out[i] = static_cast<float>(std::copysign(grid.round(from[done + i]), from[done + i]));
    });
    store_elements(dtype, singles.data(), length, to + done * info(dtype).bytes);
  }
}

}  // namespace ulpgate
#endif
