#pragma once

#include <string>
#include <vector>

#include "reference/op.hpp"

namespace ulpgate {

struct Reduction {
  enum class Kind : uint8_t { sum, mean, max, min, product, norm };

  Kind kind;
  Dims axes;
  int64_t terms;
  // Norms only:
  double p;
  double eps;
  bool adds_eps;  // Or else takes the larger
  bool takes_root;
  bool adds_integers;  // In s32

  Reduction(const Graph& graph, const Node& node);
  bool compares() const { return kind == Kind::max || kind == Kind::min; }
};

// Whether src and dst are both integers.
inline bool is_whole_reduction(const Graph& graph, const Node& node) {
  return !info(graph.input(node, "src").dtype).is_float && !info(graph.dst(node).dtype).is_float;
}

std::vector<std::string> reduce_fills(const Graph& graph, const Node& node);
double plan_reduce_fill(const FillPlan& plan);

}  // namespace ulpgate
