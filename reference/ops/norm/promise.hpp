#pragma once

#include "core/contract.hpp"
#include "core/view.hpp"

// Some data earns a norm a tighter limit. That is found in the values, wherever they came from.
namespace ulpgate {

enum class MomentPromise : uint8_t {
  none,
  exact_sum,  // Each group holds whole numbers near their mean, in random order, and sums exactly
  exact_moments,  // The mean is whole too, and the squares about it are even and sum exactly
};

// The groups lie along `axes`.
MomentPromise moment_promise(const View& src, const Dims& axes, const Contract& contract);

// Whether it holds only -1, 0 and 1, with signs that look random along every axis.
bool has_random_signs(const View& view);

}  // namespace ulpgate
