#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/graph.hpp"

namespace ulpgate {

struct ShapeEdit {
  std::optional<Dims> dims;
  std::string layout;  // A tag, or strides such as 64x1; empty for row-major

  Layout layout_for(const Dims& shape) const;
};

// What the command line changes in a graph file as it is read. Tensors and nodes go by their
// names, or by their ids in a format that has no names. A reader removes each edit that it applies.
struct GraphEdits {
  std::optional<DType> dtype;
  std::string fpmath;  // For every op that has a math mode; empty keeps what the file says
  std::map<std::string, DType> tensor_dtypes;
  std::map<std::string, ShapeEdit> input_shapes;
  std::map<std::string, Attrs> node_attrs;
  std::map<std::string, std::string> node_kinds;
};

// Throws InputError for an edit that is left over.
void check_all_taken(const GraphEdits& edits);

}  // namespace ulpgate
