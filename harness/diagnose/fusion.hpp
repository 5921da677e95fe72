#pragma once

#include "harness/diagnose/suspect.hpp"

// The causes of nodes that fail only together. `run` holds the inputs and outputs of `program`.
namespace ulpgate {

// fusion.cpp
// An inner tensor that is held in a narrower type than it has.
Explanation narrow_inner_tensor(Program& program, const Contract& contract, const Values& run);
// An f32 input whose low bits a product drops.
Explanation cut_operands(Program& program, const Contract& contract, const Values& run);

// slips.cpp
// The usual mistakes in a fused norm, softmax, mask or product.
Explanation usual_slip(Program& program, const Contract& contract, const Values& run);

}  // namespace ulpgate
