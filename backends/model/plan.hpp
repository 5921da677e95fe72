#pragma once

#include <memory>

#include "backends/common/backend.hpp"
#include "backends/model/history.hpp"
#include "backends/model/setup.hpp"

namespace ulpgate::model {

// Runs a graph node by node. `graph` and `history` outlive the plan. Throws Unsupported.
std::unique_ptr<backend::Plan> make_plan(const Graph& graph, const Setup& setup, History& history);

}  // namespace ulpgate::model
