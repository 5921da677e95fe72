#pragma once

#include <string>
#include <vector>

#include "reference/op.hpp"

// What the ops that only move data have in common.
namespace ulpgate {

// Whether every input has the type of dst, so that nothing is rounded.
bool keeps_type(const Graph& graph, const Node& node);

// As many passes of `index` as tell all elements apart, then the special values.
std::vector<std::string> movement_fills(const Graph& graph, const Node& node);

// Sends `source` to the sink, as the elements from `first` on in the order that it was opened with.
void send_view(const View& source, bool may_flush, int64_t first, Sink& sink);
// Subnormals may be flushed only where the node converts.
void send_view(const Context& context, const Node& node, const View& source, int64_t first,
               Sink& sink);

class MovementOp : public Op {
 public:
  using Op::Op;
  bool is_exact(const Graph& graph, const Node& node) const override {
    return keeps_type(graph, node);
  }
  std::vector<std::string> standard_fills(const Graph& graph, const Node& node) const override {
    return movement_fills(graph, node);
  }
  std::optional<int64_t> source_axis(const Graph& /*graph*/, const Node& /*node*/,
                                     const Port& /*input*/, int64_t /*dst_axis*/) const override {
    return std::nullopt;
  }
};

}  // namespace ulpgate
