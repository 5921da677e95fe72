#pragma once

#include <functional>
#include <span>

#include "backends/model/call.hpp"

namespace ulpgate::model {

// Takes the sums for some elements of one row of a product, from the row-major index `first` on.
// It is called from several threads.
using TakeSums = std::function<void(int64_t first, std::span<double> sums)>;

// src times wei, which has these dims.
void multiply(const Call& call, const View& src, const View& wei, const Dims& dims,
              const TakeSums& take);

// Adds the call's bias, if it has one, in `format`.
TakeSums bias_adder(const Call& call, const Format& format);

}  // namespace ulpgate::model
