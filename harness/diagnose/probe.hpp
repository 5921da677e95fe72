#pragma once

#include <string>
#include <vector>

#include "harness/run/backend.hpp"

namespace ulpgate {

// One trait of a backend's arithmetic.
struct Trait {
  std::string name;
  std::string measured;
  std::string stated;  // What the contract allows
  bool agrees = true;
};

// Measures, as a black box, the kernel of one node that adds products. Throws Unsupported or
// KernelError.
std::vector<Trait> probe_sums(Backend& backend, const Graph& graph);

}  // namespace ulpgate
