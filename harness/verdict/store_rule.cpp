#include "harness/verdict/store_rule.hpp"

#include <cmath>

namespace ulpgate {
namespace {

// The usual defaults, for the figure `not_close` alone. The narrower types are compared exactly.
double allclose_rtol(DType dtype) {
  if (!info(dtype).is_float || is_byte_float(dtype)) return 0;
  return dtype == DType::bf16 ? 1.6e-2 : (dtype == DType::f16 ? 1e-3 : 1.3e-6);
}

Fp8Overflow overflow_of(const Contract& contract, DType dtype, bool every_bit) {
  if (every_bit) return Fp8Overflow::nonfinite;
  if (is_fp8(dtype)) return contract.fp8_overflow;
  if (dtype == DType::e8m0) return Fp8Overflow::any;
  return info(dtype).has_infinity ? Fp8Overflow::nonfinite : Fp8Overflow::saturate;
}

ScreenRule screen_rule_of(const Contract& contract, DType dtype, bool every_bit) {
  // The format of e8m0 fixes no rounding, and converters go down, up or to nearest.
  const bool is_faithful = contract.store_is_faithful || dtype == DType::e8m0;
  const bool may_flush =
      every_bit ? contract.copies_flush_bf16 && dtype == DType::bf16 : contract.may_flush(dtype);
  const double rtol = allclose_rtol(dtype);
  return {.grid = Grid(dtype),
          .store_gaps = is_faithful && !every_bit ? 1 : 0.5,
          .flushed = may_flush ? info(dtype).min_normal : 0,
          .signed_zeros = every_bit && info(dtype).is_float,
          .rtol = rtol,
          .atol = rtol > 0 ? 1e-5 : 0,
          .may_saturate = dtype != DType::boolean &&
                          overflow_of(contract, dtype, every_bit) != Fp8Overflow::nonfinite};
}

}  // namespace

StoreRule::StoreRule(const Contract& contract, DType dtype, bool every_bit)
    : screen_(screen_rule_of(contract, dtype, every_bit)),
      grid_(dtype == DType::boolean ? DType::u8 : dtype),
      detour_(is_fp8(dtype) && contract.fp8_through_f16 ? DType::f16 : DType::f32),
      detour_weight_(every_bit ? 0 : 1),
      sign_weight_(screen_.signed_zeros ? 1 : 0),
      faithful_gaps_(screen_.store_gaps > 0.5 ? 0.5 - 0x1p-20 : 0) {
  const DTypeInfo& type = info(dtype);
  const Fp8Overflow overflow = overflow_of(contract, dtype, every_bit);
  if (screen_.may_saturate) {
    saturated_low_ = grid_.lowest;
    saturated_high_ = grid_.max;
    // f32 lacks s32's largest value, so a kernel that clamps there stops at the one below.
    if (dtype == DType::s32) saturated_in_f32_ = std::nextafter(0x1p31F, 0.0F);
  }
  // A converter that saturates may still keep an infinity apart from the finite values.
  const double nonfinite_from =
      overflow == Fp8Overflow::saturate ? infinity : std::nextafter(type.max, infinity);
  (type.has_infinity ? infinite_from_ : nan_from_) = nonfinite_from;
  if (!type.has_nan) nan_stands_in_from_ = -infinity;
  if (dtype == DType::e8m0) free_below_ = 0;
  if (!contract.propagates_nonfinite && !every_bit) free_from_ = infinity;
}

void StoreRule::accept_each(Estimates want, const double* got, int64_t count,
                            StripOf<int64_t>& verdicts) const {
  simd_for(count, [=, &verdicts, rule = *this](int64_t i) {
    verdicts[i] = rule.accepts(want.value[i], want.bound[i], got[i]) ? 1 : 0;
  });
}

}  // namespace ulpgate
