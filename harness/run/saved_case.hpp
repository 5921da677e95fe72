#pragma once

#include <filesystem>
#include <string>

#include "harness/files/tensor_set.hpp"
#include "harness/run/observe.hpp"

// A case in a folder: `case.json`, and the tensor sets `inputs`, `outputs` and `expected`. Each
// function throws InputError.
namespace ulpgate {

// Writes the graph, with its inputs beside it, and returns the graph file's path.
std::string save_case(const std::filesystem::path& folder, TensorFormat format, Graph graph,
                      const Values& inputs);

// The same with the fp64 values of the outputs, and with the kernel's if `run` has them.
void dump_case(const std::filesystem::path& folder, TensorFormat format, Graph graph,
               const Terms& terms, const Values& run);

}  // namespace ulpgate
