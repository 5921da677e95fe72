#pragma once

#include <string>
#include <vector>

#include "reference/op.hpp"

namespace ulpgate {

// So far below scores near zero that its power is 0 in f32.
constexpr double dead_score = -112;

inline bool is_logsoftmax(const Node& node) { return node.attrs.text("alg") == "logsoftmax"; }

std::vector<std::string> softmax_fills(const Graph& graph, const Node& node);
double plan_softmax_fill(const FillPlan& plan);

}  // namespace ulpgate
