#pragma once

#include "core/contract.hpp"
#include "harness/memory/tensor_data.hpp"
#include "harness/run/plugin.hpp"

namespace ulpgate {

MemoryNeeds memory_needs(const Plugin& plugin);

// Runs a plan on hostile buffers, and returns `inputs`, in its layouts, with the outputs added.
// Throws Unsupported, or KernelError if the backend fails, changes an input or writes outside an
// output. Outputs start as poison, or as `old_outputs` has them. Where the poison could pass for a
// result, a second run tells them apart.
Values run_kernel(Plugin::Plan& plan, Values inputs, const Values& old_outputs = {});

// Throws KernelError if the contract promises zeros in an output's tile padding, and they are not
// there.
void check_padding(const Graph& graph, const Contract& contract, const Values& values);

// For a SIGSEGV handler: if `address` lies in the guard page of a tensor of the running kernel,
// says so, as in "past the end of src"; otherwise returns nullptr. Async-signal-safe.
const char* describe_guard_hit(const void* address);

}  // namespace ulpgate
