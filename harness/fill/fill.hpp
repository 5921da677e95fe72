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
  // What loading a file did to its values, and where a fill falls short.
  std::vector<std::string> notes;
};

// One draw of a case's fill. A small case is run on several, which are counted from 0.
class Filler {
 public:
  Filler(const Case& test, const Contract& contract, int64_t draw, Steering steering = {});

  // The inputs are laid out as in `taken`, the case's graph as the backend takes it.
  Inputs fill(const Graph& taken, MemoryNeeds needs) const;

  // Whether an input is drawn at random, and does not follow from the others.
  bool is_independent(TensorId id) const;
  // Overwrites one input, and then those that follow from the others.
  void draw(TensorId id, const Values& values) const;
  void derive(const Values& values) const;

  // Whether the two have the same patterns, and patch the same inputs.
  bool is_like(const Filler& other) const;

 private:
  void describe(TensorId id, Inputs& inputs) const;

  const Case& test_;
  Contract contract_;
  int64_t draw_;
  Random random_;
  std::vector<Recipe> recipes_;
};

inline Inputs fill_inputs(const Case& test, const Contract& contract, int64_t draw,
                          const Graph& taken, MemoryNeeds needs = {}) {
  return Filler(test, contract, draw).fill(taken, needs);
}

}  // namespace ulpgate
