#pragma once

#include <map>
#include <oneapi/dnnl/dnnl_graph.hpp>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/graph.hpp"

namespace ulpgate::onednn {

using OpKind = dnnl::graph::op::kind;
using OpAttr = dnnl::graph::op::attr;

// One node as an op of the Graph API.
struct Spelling {
  OpKind kind;
  std::map<OpAttr, std::variant<bool, int64_t, float, std::string, Dims, std::vector<float>>> attrs;
  std::vector<std::string> input_roles = {"src"};  // In the API's order; absent ones are skipped
  std::vector<std::string> output_roles = {"dst"};
  size_t absorbed_inputs = 0;  // How many of the node's inputs have become attributes
};

// The values of inputs that the API takes as attributes, in logical order.
using Constants = std::map<TensorId, std::vector<float>>;

// The scales and zero points that are to be such attributes, with 1 in place of each value. Only
// ops that have them so are fused into integer kernels.
Constants constants_of(const Graph& graph);

// Nothing if the API has no such op. For swish this is the Sigmoid, which a Multiply must follow.
std::optional<Spelling> spell(const Graph& graph, const Node& node, const Constants& constants);

}  // namespace ulpgate::onednn
