#pragma once

#include <functional>
#include <optional>

#include "core/graph.hpp"

namespace ulpgate {

// Where one axis of a graph's last result comes from.
struct AxisTrace {
  // By TensorId: the axis that becomes it, or no_axis.
  Dims axes;
  // Whether an op combines elements along it, so that a slice cannot be computed alone.
  bool is_combined = false;
};

// Nothing if values depend on the position along the axis, or if a tensor is read in two ways.
std::optional<AxisTrace> trace_axis(const Graph& graph, int64_t axis);

// The graph that computes so many slices along a traced axis.
Graph sliced_graph(Graph graph, const AxisTrace& trace, int64_t slices = 1);

// The graph with at most so many slices along each axis whose slices can be computed alone, but for
// those that `must_stay`.
Graph cropped_graph(Graph graph, int64_t slices,
                    const std::function<bool(const AxisTrace&)>& must_stay = {});

}  // namespace ulpgate
