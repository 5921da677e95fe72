#include "drivers/common/gradient.hpp"

#include <utility>

#include "core/error.hpp"
#include "core/text.hpp"
#include "drivers/common/dice.hpp"

namespace ulpgate {

bool is_backward(const Problem& problem) { return lowercase(problem["dir"]).starts_with("bwd"); }

bool trains_parameters(const Problem& problem) {
  return is_backward(problem) && lowercase(problem["dir"]) != "bwd_d";
}

Graph finish_gradient(Chain chain, const Problem& problem, const Storage& diff_src) {
  for (const std::string_view option : {"attr-post-ops", "attr-scales", "attr-zero-points"}) {
    if (!problem.is_default(option)) throw Unsupported("a backward pass has no --{}", option);
  }
  Graph graph = std::move(chain).finish(problem, diff_src);
  graph.tensors[graph.nodes.back().dst()].name = "diff_src";
  return apply_in_place(problem, std::move(graph), "diff_dst");
}

std::string draw_direction(Dice& dice, std::string_view directions, size_t rank) {
  const std::string direction = dice.option("dir", directions);
  const bool has_post_ops = direction.contains("FWD") && dice.one_in(2);
  return has_post_ops ? direction + " " + dice.post_ops(rank) : direction;
}

}  // namespace ulpgate
