#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/dims.hpp"
#include "core/dtype.hpp"
#include "core/layout.hpp"

namespace ulpgate {

// An index into Graph::tensors.
using TensorId = size_t;

enum class TensorKind : uint8_t { input, output, inner };

struct Tensor {
  std::string name;
  DType dtype = DType::f32;
  Dims dims;
  Layout layout;
  TensorKind kind = TensorKind::input;

  // Inputs only:
  std::optional<TensorId> stored_in;  // In place: the output that overwrites this input
  std::string fill;                   // Its own fill, used under every fill of the case
  std::string file;                   // A file that holds its values, used before any fill

  bool has_own_values() const { return !fill.empty() || !file.empty(); }
  int64_t count() const { return element_count(dims); }
  size_t bytes() const { return storage_bytes(dtype, layout.span(dims)); }
  bool operator==(const Tensor&) const = default;
};

// A node's attributes, as text. Each getter throws InputError for a missing or malformed value.
struct Attrs {
  std::map<std::string, std::string, std::less<>> values;

  const std::string& text(std::string_view key) const;
  int64_t integer(std::string_view key) const;
  double real(std::string_view key) const;
  bool flag(std::string_view key) const;
  Dims integers(std::string_view key) const;  // "0,2,1"
  bool operator==(const Attrs&) const = default;
};

struct Port {
  std::string role;
  TensorId tensor;
  bool operator==(const Port&) const = default;
};

struct Node {
  std::string name;
  std::string op;
  Attrs attrs;
  std::vector<Port> inputs;
  std::vector<Port> outputs;  // dst comes first

  std::optional<TensorId> input(std::string_view role) const;
  std::optional<TensorId> output(std::string_view role) const;
  TensorId dst() const { return outputs.front().tensor; }
  bool operator==(const Node&) const = default;
};

struct Graph {
  std::vector<Tensor> tensors;
  std::vector<Node> nodes;  // Producers come before consumers

  // The tensor in a role that the node is known to have.
  const Tensor& input(const Node& node, std::string_view role) const;
  const Tensor& dst(const Node& node) const { return tensors[node.dst()]; }
  const Tensor& result() const { return dst(nodes.back()); }
  std::optional<TensorId> find(std::string_view tensor_name) const;
  std::vector<TensorId> of_kind(TensorKind kind) const;
  // The elements of all tensors together.
  int64_t element_total() const;
  bool operator==(const Graph&) const = default;
};

// For a node that turns codes into numbers: whether its result's type holds them well enough that a
// fused kernel may skip the rounding. To an integer or a byte, the rounding is the point.
bool decodes_widely(const Graph& graph, const Node& node);

// For each tensor, the indices of the nodes that read it, in order.
std::vector<std::vector<size_t>> consumers_of(const Graph& graph);

}  // namespace ulpgate
