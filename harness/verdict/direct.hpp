#pragma once

#include <functional>
#include <vector>

#include "core/contract.hpp"
#include "harness/memory/tensor_data.hpp"
#include "harness/result.hpp"
#include "reference/estimate.hpp"

// The verdict on a graph that has direct limits (Anatomy). `values` holds its inputs and outputs.
namespace ulpgate {

// What a kernel's elements are held to.
struct Terms {
  Contract contract;
  // Whether each bound is cut to what a slice may have of noise. That finds the elements behind a
  // failed noise test.
  bool is_by_noise = false;
  // Whether a deep graph's verdict ends after its first few replays. A pass then still holds, but a
  // failure needs confirming.
  bool is_hasty = false;
};

// Sends the estimates of each output to the sink that `sink_of` gives for it. `values` needs no
// outputs, and gains the tensors before the head.
void evaluate_directly(const Graph& graph, const Terms& terms, Values& values,
                       const std::function<Sink*(TensorId)>& sink_of);

// The limit and the noise test.
std::vector<OutputResult> judge_directly(const Graph& graph, const Terms& terms, Values values);

// Whether no element is beyond its bound, which is cheaper to tell.
bool fits_directly(const Graph& graph, const Terms& terms, Values values);

// The first of them that fails, or nullptr.
const OutputResult* first_wrong(const std::vector<OutputResult>& outputs);

}  // namespace ulpgate
