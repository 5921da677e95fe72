#include "reference/ops/movement.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/parallel.hpp"
#include "reference/coded_fill.hpp"
#include "reference/pointwise.hpp"

namespace ulpgate {

bool keeps_type(const Graph& graph, const Node& node) {
  return std::all_of(node.inputs.begin(), node.inputs.end(), [&](const Port& port) {
    return graph.tensors[port.tensor].dtype == graph.dst(node).dtype;
  });
}

std::vector<std::string> movement_fills(const Graph& graph, const Node& node) {
  const Tensor& src = graph.tensors[node.inputs.front().tensor];
  if (!keeps_type(graph, node)) {
    if (is_wide_float(src.dtype)) return {"normal", "exponents", "specials"};
    if (info(src.dtype).has_nan) return {"normal", "full-range", "specials"};
    // Most of s32's range saturates in any narrower type.
    if (src.dtype == DType::s32) return {"normal", "full-range"};
    return {"full-range"};
  }
  const int64_t base = index_base(src.dtype);
  std::vector<std::string> fills{"index"};
  for (int64_t rest = (src.count() - 1) / base; rest > 0; rest /= base) {
    fills.push_back(fmt::format("index:pass={}", fills.size()));
  }
  fills.emplace_back(is_wide_float(src.dtype) ? "exponents" : "full-range");
  if (info(src.dtype).has_nan || src.dtype == DType::s32) fills.emplace_back("specials");
  return fills;
}

void send_view(const Context& context, const Node& node, const View& source, int64_t first,
               Sink& sink) {
  const bool may_flush =
      !keeps_type(context.graph, node) && context.contract.may_flush(source.dtype);
  send_view(source, may_flush, first, sink);
}

void send_view(const View& source, bool may_flush, int64_t first, Sink& sink) {
  const Walk walk(source);
  parallel_pieces(source.count(), strip_length, [&](int64_t done, int64_t count) {
    EstimateStrip strip;
    load_estimates(walk, may_flush, done, count, strip);
    sink.take(first + done, count, strip.estimates());
  });
}

}  // namespace ulpgate
