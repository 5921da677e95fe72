#include "harness/verdict/legal_errors.hpp"

#include <numbers>

namespace ulpgate {
namespace {

// Past this magnitude a float may overflow in one legal kernel and not in another.
double overflow_edge(const Contract& contract, DType dtype) {
  constexpr double kernels_differ_by = 0x1p-5;
  const double largest = info(dtype).max;
  // Half a gap more still rounds into range. In fp8 that outweighs the margin, so a tensor that is
  // scaled by its own maximum stays constrained.
  const double slack =
      is_fp8(dtype) && !contract.store_is_faithful ? Grid(dtype).gap(largest) / 2 : 0;
  return (largest + slack) * (1 - kernels_differ_by);
}

}  // namespace

double fp8_end(const Contract& contract, DType dtype) {
  return larger(info(dtype).max, overflow_edge(contract, dtype));
}

// An op with no sum has only its bound, of which a slice's allowance is three times the noise.
void find_noise(DType dtype, Estimates estimates, int64_t count, double* noise) {
  const bool has_noise = estimates.noise != nullptr;
  simd_for(
      count, [=, given = has_noise ? estimates.noise : estimates.bound,
              share = has_noise ? 1 : 1 / 3.0, flag_reach = dtype == DType::boolean ? 3.0 : 0.0,
              through_f32 = dtype == DType::s32 ? 0x1p-24 : 0](int64_t i) {
        const double size = std::abs(estimates.value[i]);
        const double bound = estimates.bound[i];
        const double converted = through_f32 * (size > 0x1p24 ? smaller(size, 0x1p31) : 0);
        const double expected = share * given[i] + converted;
        // An error at the edge of underflow would only turn exact zeros into terms.
        const double kept = ((expected < 0x1p-120) | !is_finite(size)) ? 0 : expected;
        // A flag is open where its value may be zero or not.
        noise[i] = size < flag_reach * kept ? infinity : is_finite(bound + kept) ? kept : infinity;
      });
}

Manner Manner::of(int64_t replay, TensorId id) {
  const Random own = Random{}.fork(replay).fork(id);
  const Random shared = replay % 2 == 0 ? Random{}.fork(replay) : own;
  const auto sign = [](int64_t choice) { return choice % 2 == 0 ? -1.0 : 1.0; };
  return {.random = own,
          .lean = sign(replay % 2 == 0 ? replay / 2 : own.below(2, 0)),
          .shift = sign(shared.below(2, 1)),
          .scale = replay % 4 == 0 ? 1 : 0.7 + 0.7 * shared.bits(2) * 0x1p-32,
          .dithers = replay % 2 == 1};
}

ErringKeeper::ErringKeeper(const Contract& contract, DType dtype, bool is_rounded,
                           const Manner& manner, Views views)
    : contract_(contract),
      dtype_(dtype),
      is_rounded_(is_rounded),
      manner_(manner),
      views_(std::move(views)) {}

void ErringKeeper::open(const Dims& order) {
  views_.stored = views_.stored.permuted(order).coalesced();
  for (std::optional<View>* view : {&views_.unrounded, &views_.roundings}) {
    if (*view) *view = (*view)->permuted(order).coalesced();
  }
}

// The part of the error that is independent from element to element survives cancellation, and the
// other two survive averaging.
void ErringKeeper::take(int64_t first, int64_t count, Estimates estimates) {
  StripOf<double> noise;
  StripOf<double> errors;
  StripOf<double> values;
  StripOf<double> roundings;
  find_noise(dtype_, estimates, count, noise.data());
  simd_for(count, [&, first, estimates, manner = manner_](int64_t i) {
    const double uniform =
        static_cast<int32_t>(manner.random.bits(static_cast<uint32_t>(first + i))) * 0x1p-31;
    const double mix = 0.8 * std::numbers::sqrt3 * uniform +
                       0.8 * manner.lean * std::copysign(1.0, estimates.value[i]) +
                       0.5 * manner.shift;
    errors[i] = is_finite(noise[i]) ? mix * noise[i] : not_a_number;
    values[i] = estimates.value[i] + errors[i];
  });
  for (int64_t i = 0; manner_.is_quiet && i < count; ++i) {
    if (std::isnan(errors[i])) continue;
    errors[i] = std::abs(estimates.value[i]) <= 3 * noise[i] ? -estimates.value[i] : 0;
    values[i] = estimates.value[i] + errors[i];
  }
  if (manner_.gain < 0) {
    views_.roundings->read(first, count, roundings.data());
  } else {
    find_roundings(values.data(), first, count, roundings.data());
    if (views_.roundings) views_.roundings->write(first, count, roundings.data());
  }
  simd_for(count, [&, estimates, gain = manner_.gain](int64_t i) {
    values[i] = errors[i] == 0 ? estimates.value[i] : estimates.value[i] + gain * errors[i];
  });
  settle_range(noise.data(), count, values.data());
  if (views_.unrounded) views_.unrounded->write(first, count, values.data());

  const DTypeInfo& type = info(dtype_);
  const bool flushes = contract_.may_flush(dtype_) && manner_.lean < 0;
  simd_for(count, [&, gain = manner_.gain, flushed = flushes ? type.min_normal : 0,
                   lowest = type.has_nan ? -infinity : type.lowest,
                   highest = type.has_nan ? infinity : type.max](int64_t i) {
    const double rounded = roundings[i] == 0 ? values[i] : values[i] + gain * roundings[i];
    values[i] = std::abs(rounded) < flushed ? 0 : smaller(highest, larger(lowest, rounded));
  });
  views_.stored.write(first, count, values.data());
}

// A value that the type holds stays as it is. Integers are shifted where floats are scaled.
void ErringKeeper::find_roundings(const double* values, int64_t first, int64_t count,
                                  double* roundings) const {
  if (!is_rounded_ || dtype_ == DType::boolean)
    return static_cast<void>(std::fill_n(roundings, count, 0));
  const bool is_float = info(dtype_).is_float;
  const bool is_faithful = contract_.store_is_faithful || dtype_ == DType::e8m0;
  const double scale = is_float ? manner_.scale : 1;
  simd_for(
      count, [=, grid = Grid(dtype_), shift = is_float ? 0 : manner_.scale - 1,
              dither = manner_.dithers && !is_float ? 0x1p-32 : 0, random = manner_.random.fork(1),
              inverse = 1 / scale, push = is_faithful ? 0.499 * manner_.lean : 0](int64_t i) {
        const double offset =
            shift + dither * static_cast<int32_t>(random.bits(static_cast<uint32_t>(first + i)));
        const double value = values[i];
        const double moved = value * scale + offset;
        const double rounded = grid.round(moved + push * std::copysign(grid.gap(moved), moved));
        const bool stays = (grid.round(value) == value) | !is_finite(value);
        roundings[i] = stays ? 0 : (rounded - offset) * inverse - value;
      });
}

// A type with no NaN saturates, and in the others a value that may overflow is open. A probe's
// magnified errors are no reason for that in fp8, whose range is used to its very end.
void ErringKeeper::settle_range(const double* noise, int64_t count, double* values) const {
  const DTypeInfo& type = info(dtype_);
  if (dtype_ == DType::boolean) {
    return simd_for(count, [=](int64_t i) {
      values[i] = std::isnan(values[i]) ? values[i] : values[i] != 0 ? 1 : 0;
    });
  }
  const bool is_probe = manner_.gain != 1;
  // s32 may be stored through f32, which lacks its last values.
  const double end = dtype_ == DType::s32          ? std::nextafter(0x1p31F, 0.0F)
                     : is_fp8(dtype_) && !is_probe ? fp8_end(contract_, dtype_)
                                                   : infinity;
  const bool has_edge = type.has_nan && !(is_fp8(dtype_) && is_probe);
  simd_for(count, [=, edge = has_edge ? overflow_edge(contract_, dtype_) : infinity, max = type.max,
                   lowest = type.has_nan ? -infinity : type.lowest,
                   highest = type.has_nan ? infinity : type.max](int64_t i) {
    const double size = std::abs(values[i]);
    const bool may_overflow = (size > edge) & (size < infinity) & ((noise[i] > 0) | (size > max));
    const bool is_open = (size > end) | (may_overflow & (end == infinity));
    values[i] = is_open ? not_a_number : smaller(highest, larger(lowest, values[i]));
  });
}

}  // namespace ulpgate
