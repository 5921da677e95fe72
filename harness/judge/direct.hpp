#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "core/contract.hpp"
#include "harness/memory/tensor_data.hpp"
#include "harness/result.hpp"
#include "reference/estimate.hpp"

namespace ulpgate {

// The index of the first node that does more than move an operand, or decode one for an op that
// takes codes.
size_t head_of(const Graph& graph);

// Whether each output element has a tight limit even though the inner tensors are hidden. That
// holds where a short run of pointwise ops is all that follows the head.
bool has_direct_limits(const Graph& graph);

// Sends the estimates of each output of such a graph to the sink that `sink_of` gives for it.
// `values` holds the inputs, and gains the tensors before the head.
void evaluate_directly(const Graph& graph, const Contract& contract, std::string_view fill,
                       Values& values, const std::function<Sink*(TensorId)>& sink_of);

// Judges the outputs of such a graph. `values` holds its inputs and outputs.
std::vector<OutputResult> judge_directly(const Graph& graph, const Contract& contract,
                                         std::string_view fill, Values values);

// Whether that would find no element wrong, which is cheaper to tell.
bool fits_directly(const Graph& graph, const Contract& contract, std::string_view fill,
                   Values values);

}  // namespace ulpgate
