#include "harness/trial/pieces.hpp"

#include <algorithm>
#include <set>

#include "core/error.hpp"
#include "harness/fill/catalog.hpp"
#include "harness/run/graph_digest.hpp"
#include "reference/anatomy.hpp"
#include "reference/empty.hpp"
#include "reference/pointwise.hpp"

namespace ulpgate {
namespace {

using Nodes = std::vector<size_t>;

constexpr size_t max_fused_nodes = 6;

// The standard fills of a node that are made for its op, tell its elements apart, or hold NaNs.
std::vector<Spec> own_fills(const Graph& graph, const Node& node) {
  if (has_empty_tensor(graph)) return {{"normal"}};
  const std::vector<OwnFill>& listed = op_of(node).signature().fills;
  std::vector<Spec> fills;
  for (const std::string& text : op_of(node).standard_fills(graph, node)) {
    const Spec fill = Spec::parse(text);
    const auto own = std::ranges::find(listed, fill.name, &OwnFill::name);
    if (own != listed.end() && !own->suits_nodes) continue;
    if (find_general_fill(fill.name) == nullptr || fill.name == "index" || fill.name == "specials")
      fills.push_back(fill);
  }
  if (fills.size() <= 1) fills.push_back({"normal"});
  return fills;
}

// A computing node and the pointwise nodes that follow from its result.
Nodes with_epilogue(const Graph& graph, const std::vector<Nodes>& consumers, size_t head) {
  Nodes nodes{head};
  if (is_pointwise(graph.nodes[head]) ||
      op_of(graph.nodes[head]).is_exact(graph, graph.nodes[head]))
    return nodes;
  while (nodes.size() < max_fused_nodes) {
    const Nodes& readers = consumers[graph.nodes[nodes.back()].dst()];
    if (readers.empty()) break;
    const Node& next = graph.nodes[readers.front()];
    if (!is_pointwise(next) || graph.dst(next).dims != graph.dst(graph.nodes[head]).dims) break;
    nodes.push_back(readers.front());
  }
  return nodes;
}

class PieceRun {
 public:
  PieceRun(const Case& whole, const std::function<Result(const Case&)>& run)
      : whole_(whole), run_(run) {}

  // The result of the first failing fill, or else of the one nearest to its limit. Nothing for a
  // piece like an earlier one. Throws Unsupported if the backend runs it under no fill.
  std::optional<Result> run(const Nodes& nodes) {
    Case test{.graph = Part(whole_.graph, nodes).graph,
              .may_constrain_nothing = true,
              .seed = whole_.seed,
              .contract = whole_.contract,
              .by_node = whole_.by_node};
    if (!seen_.insert(nameless_digest_of(test.graph)).second ||
        !Anatomy(test.graph).has_direct_limits)
      return std::nullopt;
    for (Tensor& tensor : test.graph.tensors) tensor.fill = tensor.file = "";
    std::optional<Result> kept;
    std::string skip_reason;
    for (const Spec& fill : own_fills(test.graph, test.graph.nodes.front())) {
      test.fill = fill;
      try {
        Result result = run_(test);
        if (result.status == Status::failed) return blamed(std::move(result), test);
        if (!kept || result.outputs.front().limit_ratio > kept->outputs.front().limit_ratio)
          kept = std::move(result);
      } catch (const Unsupported& reason) {
        skip_reason = reason.what();
      }
    }
    if (!kept) throw Unsupported("{}", skip_reason);
    return kept;
  }

 private:
  static Result blamed(Result result, const Case& test) {
    if (result.blamed.empty()) result.blamed = {test.graph.nodes.front().name};
    result.detail = fmt::format("{} alone, under the fill {}: {}", join(result.blamed, " with "),
                                test.fill.text(), result.detail);
    return result;
  }

  const Case& whole_;
  const std::function<Result(const Case&)>& run_;
  std::set<uint64_t> seen_;
};

}  // namespace

Result run_pieces(const Case& test, Backend& backend,
                  const std::function<Result(const Case&)>& run) {
  const Graph& graph = test.graph;
  const bool runs_whole = Program(backend, graph).runs_whole();
  const std::vector<Nodes> consumers = consumers_of(graph);
  PieceRun pieces(test, run);
  std::optional<Result> shown;
  std::vector<NodeResult> rows;
  std::vector<std::string> left_out;
  const auto has_failed = [&] { return shown && shown->status == Status::failed; };

  for (size_t index = 0; index < graph.nodes.size() && !has_failed(); ++index) {
    const Node& node = graph.nodes[index];
    try {
      std::optional<Result> result = pieces.run({index});
      if (!result) continue;
      shown = std::move(result);
      const OutputResult output = shown->outputs.empty() ? OutputResult() : shown->outputs.front();
      rows.push_back({node.name, node.op, has_failed(), output.limit_ratio, output.max_ulp});
    } catch (const Unsupported&) {
      // An export has no run of the whole that could vouch for this node.
      if (!runs_whole || !backend.info().runs_on_demand) throw;
      left_out.push_back(node.name);
    }
  }
  for (size_t index = 0; runs_whole && index < graph.nodes.size() && !has_failed(); ++index) {
    try {
      std::optional<Result> result = pieces.run(with_epilogue(graph, consumers, index));
      if (result && result->status == Status::failed) shown = std::move(result);
    } catch (const Unsupported&) {
      // Nodes that the backend cannot run together, it does not fuse either.
    }
  }

  if (!shown) throw Unsupported("the backend runs no node of the graph alone");
  if (!has_failed() && !left_out.empty()) shown->detail = "not run alone: " + join(left_out, ", ");
  shown->nodes = std::move(rows);
  shown->op_by_op = shown->blamed.size() < 2 && graph.nodes.size() > 1;
  return *shown;
}

}  // namespace ulpgate
