#pragma once

#include <cmath>
#include <span>

#include "backends/model/call.hpp"

namespace ulpgate::model {

// Unlike std::max and std::min, these keep a NaN on either side.
template <class Real>
Real larger(Real a, Real b) {
  return a > b || std::isnan(a) ? a : b;
}

template <class Real>
Real smaller(Real a, Real b) {
  return a < b || std::isnan(a) ? a : b;
}

template <class Real>
Real largest_of(const Call& call, std::span<const Real> row) {
  Real largest = call.has("max-starts-at-zero") ? 0 : -INFINITY;
  if (call.has("max-starts-at-lowest")) largest = static_cast<Real>(info(call.src().dtype).lowest);
  const bool drops_nan = call.has("max-drops-nan");
  for (const Real x : row) largest = drops_nan ? std::fmax(largest, x) : larger(largest, x);
  return largest;
}

}  // namespace ulpgate::model
