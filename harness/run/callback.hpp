#pragma once

#include <functional>

#include "harness/run/backend.hpp"

namespace ulpgate {

// Returns the inputs of a graph with its outputs added.
using KernelCallback = std::function<Values(const Graph& graph, const Values& inputs)>;

// A backend that agrees to every graph, and has `callback` run it.
std::unique_ptr<Backend> callback_backend(BackendInfo info, KernelCallback callback);

}  // namespace ulpgate
