#pragma once

#include <cstdint>

#include "core/contract.hpp"
#include "harness/memory/tensor_data.hpp"

namespace ulpgate {

enum class Floats : uint8_t { as_declared, in_fp64 };

// Runs the reference in place of a kernel: returns `inputs` with the outputs added.
Values run_reference(const Graph& graph, const Contract& contract, Values inputs, Floats floats);

}  // namespace ulpgate
