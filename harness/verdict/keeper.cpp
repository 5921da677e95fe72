#include "harness/verdict/keeper.hpp"

#include <deque>

#include "reference/empty.hpp"

namespace ulpgate {

void evaluate_into_views(const Context& context, const Node& node) {
  std::deque<Keeper> keepers;
  std::vector<Sink*> sinks;
  for (const Port& port : node.outputs)
    sinks.push_back(&keepers.emplace_back(context.views[port.tensor]));
  evaluate_node(context, node, sinks);
}

}  // namespace ulpgate
