#pragma once

#include "backends/model/call.hpp"

namespace ulpgate::model {

// The axes along which a norm takes its statistics.
Dims lnorm_axes(const Call& call);
Dims bnorm_axes(const Call& call);

}  // namespace ulpgate::model
