#pragma once

#include <string>
#include <vector>

#include "reference/op.hpp"

namespace ulpgate {

inline bool is_logsoftmax(const Node& node) { return node.attrs.text("alg") == "logsoftmax"; }

std::vector<std::string> softmax_fills(const Graph& graph, const Node& node);
double plan_softmax_fill(const FillPlan& plan);

}  // namespace ulpgate
