#pragma once

#include <span>

#include "backends/model/sum.hpp"

namespace ulpgate::model {

using Row = std::span<const float>;

float mean_of(const Call& call, Row row, const Place& place);
float variance_of(const Call& call, Row row, const Place& place, float mean);
// The mean of (x - centre)^2.
float mean_square_of(const Call& call, Row row, const Place& place, float centre);

}  // namespace ulpgate::model
