#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/memory/tensor_data.hpp"
#include "harness/run/observe.hpp"
#include "harness/verdict/store_rule.hpp"
#include "reference/estimate.hpp"

namespace ulpgate {

struct Sample {
  int64_t index;  // Row-major
  double got;
  double want;
  double bound;
  // A prediction may miss by this share of its distance from `want`, for which `bound` was derived.
  double leeway = 1.0 / 16;
};

// A few of the wrong and of the right elements of one output, chosen by a hash of their index.
struct OutputEvidence {
  std::string role;
  TensorId tensor;
  StoreRule rule;
  int64_t wrong_count = 0;
  std::vector<Sample> wrong = {};
  std::vector<Sample> right = {};
  Dims low = {};  // The corners of the box around all wrong elements
  Dims high = {};
};

struct Evidence {
  std::vector<OutputEvidence> outputs;

  int64_t wrong_count() const;
  // There must be one.
  const OutputEvidence& first_wrong() const;
  // Of all outputs.
  std::vector<Sample> wrong() const;
};

// `values` holds the inputs and outputs of a graph with direct limits, and gains the tensors before
// its head. With `exact`, only the output of that name counts, or all if it is empty, and whatever
// is not correctly rounded is wrong.
Evidence gather_evidence(const Graph& graph, const Terms& terms, Values& values,
                         const std::optional<std::string>& exact);

}  // namespace ulpgate
