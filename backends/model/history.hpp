#pragma once

#include <string>

#include "backends/model/faults.hpp"
#include "backends/model/step.hpp"

namespace ulpgate::model {

// What a device remembers from one graph to the next. Only faults, and the order of atomic
// additions, let it reach a result.
struct History {
  int64_t runs = 0;
  int64_t fused_calls = 0;
  Storage cached_weights;
  std::string cache_key;
  decltype(Operands::inputs) cached_inputs;
};

// The faults that give a kernel other inputs than the call's: older ones, or misaligned ones.
void swap_inputs(const Arithmetic& arithmetic, const Step& step, Operands& operands,
                 History& history);

// The faults that spoil some calls of a fused kernel. It has just run.
void spoil_call(const Call& call, bool is_first_of_plan, History& history);

}  // namespace ulpgate::model
