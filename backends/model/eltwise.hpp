#pragma once

#include <cmath>

// What the functions and their gradients share.
namespace ulpgate::model {

// exp never sees a positive argument here, so it cannot overflow.
template <class Real>
Real logistic(Real x) {
  const Real power = std::exp(-std::abs(x));
  return (x < 0 ? power : 1) / (1 + power);
}

template <class Real>
Real soft_relu(Real x, Real alpha) {
  return (alpha * x > 0 ? x : 0) + std::log1p(std::exp(-std::abs(alpha * x))) / alpha;
}

// x * gate, where a gate that has closed wins over an infinite x.
template <class Real>
Real gated(Real x, Real gate) {
  return gate == 0 ? std::copysign(gate, x) : x * gate;
}

}  // namespace ulpgate::model
