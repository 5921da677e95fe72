#pragma once

#include "backends/model/kernels.hpp"

namespace ulpgate::model {

// A node to run. One that stands for several nodes reads all of their inputs.
struct Step {
  Node node;
  Kernel kernel;
  bool is_fused = false;  // The kernel is one of fused/
};

}  // namespace ulpgate::model
