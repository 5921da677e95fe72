#pragma once

#include <functional>
#include <span>

#include "core/contract.hpp"
#include "harness/memory/tensor_data.hpp"

namespace ulpgate {

// Where one tensor lies during a run.
struct Binding {
  std::byte* data = nullptr;
  int fd = -1;
  int64_t fd_offset = 0;
};

// Calls a kernel, with one binding for each tensor of its graph.
using Launch = std::function<void(std::span<const Binding>)>;

// Kernel::run, for a kernel that works on memory. `inputs` come back in the graph's layouts. Throws
// KernelError if the kernel changes an input or writes outside an output. Where the poison could
// pass for a result, a second run tells them apart.
Values run_on_hostile_buffers(const Graph& graph, MemoryNeeds needs, const Launch& launch,
                              Values inputs, const Values& old_outputs);

// Throws KernelError if the contract promises zeros in an output's tile padding, and they are not
// there.
void check_padding(const Graph& graph, const Contract& contract, const Values& values);

// For a SIGSEGV handler: if `address` lies in the guard page of a tensor of the running kernel,
// says so, as in "past the end of src"; otherwise returns nullptr. Async-signal-safe.
const char* describe_guard_hit(const void* address);

}  // namespace ulpgate
