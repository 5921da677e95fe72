#pragma once

#include <functional>
#include <limits>
#include <optional>
#include <string_view>

#include "core/graph.hpp"
#include "core/view.hpp"

// How an op tells the harness which inputs give a wanted result, so that a fill made for a later
// node can be steered through it. Near enough will do: limits follow from the data as it turns out.
namespace ulpgate {

// A node, and which of its inputs a fill can set: free ones, and results that have a preimage.
struct Reach {
  const Graph& graph;
  const Node& node;
  std::function<bool(std::string_view role)> can_set;

  // The same, for an input that has the shape of dst.
  bool can_set_whole(std::string_view role) const {
    return can_set(role) && graph.input(node, role).dims == graph.dst(node).dims;
  }
};

struct Preimage {
  // Takes over an input, and gives its view, full of zeros. Nothing if it cannot be set, or a later
  // node has taken it. An input that is not claimed keeps its ordinary values.
  using Claim = std::function<std::optional<View>(std::string_view role)>;

  std::function<void(const View& wanted, const Claim& claim)> write;
  // Further rows of dst repeat the first ones, whatever is wanted.
  int64_t distinct_rows = std::numeric_limits<int64_t>::max();
  bool is_exact = true;  // Whether a wanted power of two comes out as one
};

// The input in `role` is inverse(wanted), element by element.
std::optional<Preimage> by_formula(const Reach& reach, std::string_view role,
                                   const std::function<double(double)>& inverse,
                                   bool is_exact = true);

// to = change(from, index), for views of one size, in row-major order.
void map_values(const View& from, const View& to,
                const std::function<double(double, int64_t)>& change);
void set_all(const View& view, double value);

}  // namespace ulpgate
