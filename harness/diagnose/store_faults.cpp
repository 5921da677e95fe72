#include <fmt/core.h>

#include <algorithm>

#include "harness/diagnose/court.hpp"

namespace ulpgate {
namespace {

struct StoreFault {
  Cause cause;
  std::function<double(DType, double)> store;  // What it stores for a result, in that type
};

Fits fits_store(const StoreFault& fault, const Suspect& suspect) {
  return [fault, &suspect](const OutputEvidence& output, const Sample& sample) {
    const DType dtype = suspect.views[output.tensor].dtype;
    if (std::isnan(sample.want)) return output.rule.accepts(sample.want, 0, sample.got);
    // A float that is not finite converts to any integer.
    if (!is_finite(sample.want) && std::isnan(fault.store(dtype, sample.want))) return true;
    // What lies past the range of an 8-bit float is the contract's matter.
    if (is_fp8(dtype) && std::abs(sample.want) + sample.bound > info(dtype).max &&
        output.rule.accepts(sample.want, sample.bound, sample.got))
      return true;
    // The result is an f32 before it is stored.
    const auto stored = [&](double x) {
      return fault.store(dtype, dtype == DType::s32 ? x : round_to(DType::f32, x));
    };
    const double reach = larger(sample.bound, 0);
    if (reach == 0 && sample.got == 0 && sample.want == 0)
      return std::signbit(sample.got) == std::signbit(stored(sample.want)) ||
             output.rule.accepts(stored(sample.want), 0, sample.got);
    return (stored(sample.want - reach) <= sample.got &&
            sample.got <= stored(sample.want + reach)) ||
           (sample.got == 0 && output.rule.accepts(sample.want, reach, 0));
  };
}

// With `whole` in place of rounding to nearest even.
auto rounding_by(double (*whole)(double)) {
  return [whole](DType dtype, double x) {
    const double gap = Grid(dtype).gap(x);
    return round_to(dtype, whole(x / gap) * gap);
  };
}

double wrap(DType dtype, double x) {
  if (!is_finite(x)) return round_to(dtype, x);
  const DTypeInfo& type = info(dtype);
  const double period = type.max - type.lowest + 1;
  const double whole = std::nearbyint(x);
  return whole - period * std::floor((whole - type.lowest) / period);
}

// The most particular first.
std::vector<StoreFault> store_faults(const Suspect& suspect) {
  const OutputEvidence& output = suspect.evidence.first_wrong();
  const DType stored = suspect.views[output.tensor].dtype;
  const DTypeInfo& type = info(stored);
  std::vector<StoreFault> list{{{"negative-zero-lost", "-0 becomes +0"},
                                [](DType dtype, double x) { return round_to(dtype, x) + 0.0; }}};

  // One wrong value is no ceiling, unless it lies at the end of a float's range.
  const double ceiling = std::abs(output.wrong.front().got);
  const bool is_held = output.wrong.size() >= 4 && output.wrong[0].want != output.wrong[1].want;
  if (is_finite(ceiling) &&
      ((type.is_float && ceiling > type.max / 4) || (is_held && ceiling > 1))) {
    list.push_back(
        {{"saturates", fmt::format("results are held at {:.9g}", ceiling)},
         [=](DType dtype, double x) { return std::clamp(round_to(dtype, x), -ceiling, ceiling); }});
  }
  // Steps of f32 are lost in the error of any arithmetic.
  if (stored != DType::f32) {
    list.push_back({{"ties-away", "the store rounds ties away from zero, not to even"},
                    rounding_by(std::round)});
    list.push_back({{"store-truncates", "the store rounds towards zero"}, rounding_by(std::trunc)});
    list.push_back({{"ties-up", "the store rounds ties upwards, not to even"},
                    rounding_by([](double x) { return std::floor(x + 0.5); })});
    list.push_back({{"directed-rounding", "the store rounds down"}, rounding_by(std::floor)});
    list.push_back({{"directed-rounding", "the store rounds up"}, rounding_by(std::ceil)});
    list.push_back({{"directed-rounding", "the store rounds away from zero"},
                    rounding_by([](double x) { return x < 0 ? std::floor(x) : std::ceil(x); })});
  }
  if (!type.is_float)
    list.push_back({{"store-wraps", "the store wraps, and does not saturate"}, wrap});
  // Among so many widths, one fits an integer or two by chance.
  if (!type.is_float && output.wrong.size() < 3) return list;
  for (int bits = 24; bits >= 8; --bits) {
    const bool is_wider = type.is_float && bits > type.precision;
    if (type.is_float && bits == type.precision) continue;
    const Cause cause =
        is_wider
            ? Cause{"double-rounding",
                    fmt::format("the result is rounded to {} bits, then to {}", bits, type.name)}
            : Cause{"narrow-intermediate", fmt::format("the result passes through {} bits", bits)};
    list.push_back(
        {cause, [=](DType dtype, double x) { return round_to(dtype, round_to_bits(x, bits)); }});
  }
  return list;
}

}  // namespace

std::vector<Claim> store_claims(const Suspect& suspect) {
  std::vector<Claim> claims;
  for (const StoreFault& fault : store_faults(suspect))
    claims.push_back({fault.cause, [fault](const Suspect& run) { return fits_store(fault, run); }});
  return claims;
}

}  // namespace ulpgate
