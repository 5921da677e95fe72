#pragma once

#include "backends/model/call.hpp"

// Kernels that each stand for several nodes. patterns.cpp finds the nodes and names the tensors.
namespace ulpgate::model {

// softmax(src * wei * scale) * values, a block of keys at a time. Given `hidden_score`, a query
// sees no later key. The attribute weights_type is the softmax's type.
void attention(const Call& call);

// (alg(src * wei) x (src * wei_up)) * wei_down. hidden_type is that of the last left operand.
void gated_mlp(const Call& call);

// An lnorm of src + src1. The sum is an output too.
void add_norm(const Call& call);

// For each row, -logsoftmax(src) at `target`, plus `elsewhere` for each other class.
void cross_entropy(const Call& call);

}  // namespace ulpgate::model
