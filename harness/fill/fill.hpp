#pragma once

#include <vector>

#include "harness/case.hpp"
#include "harness/memory/tensor_data.hpp"
#include "reference/recipe.hpp"

namespace ulpgate {

struct Inputs {
  Values values;
  // By TensorId: the axes along which an input repeats.
  std::vector<AxisSet> repeats;
  // Whether another draw gives other values.
  bool is_random = false;
  // How many draws it takes to show all that the fill has.
  int64_t draws_wanted = 1;
  bool must_draw_all = false;
  // What loading a file did to its values.
  std::vector<std::string> notes;
};

// A small case is run on several draws of its fill; `draw` counts them from 0. The inputs are laid
// out as in `taken`, the case's graph as the backend takes it.
Inputs fill_inputs(const Case& test, const Contract& contract, int64_t draw, const Graph& taken,
                   MemoryNeeds needs = {});

}  // namespace ulpgate
