#pragma once

#include "backends/onednn/primitive.hpp"

// What the norms' forward and backward passes share.
namespace ulpgate::onednn {

// Throws Unsupported where the layout does not allow it.
Operand reshaped(const Operand& operand, const Dims& dims);

// oneDNN normalises the last of at least two axes.
Dims lnorm_dims(const Call& call);
// The order of axes that makes the channels axis 1, as oneDNN has them.
Dims channels_second(const Call& call);

// The type in which lnorm takes scale and shift: their own where it can.
DType lnorm_scale_type(const Call& call);
void bind_scale_and_shift(Call& call, DType dtype);
// Mean and variance share one descriptor, which this returns.
Desc bind_statistics(Call& call, const Dims& dims, bool has_mean);
// For a primitive that takes no such descriptor.
void bind_dense_statistics(Call& call, const Dims& dims);

}  // namespace ulpgate::onednn
