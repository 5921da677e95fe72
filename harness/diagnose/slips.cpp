#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "harness/diagnose/faulty_steps.hpp"
#include "harness/diagnose/fusion.hpp"
#include "harness/diagnose/rerun.hpp"
#include "reference/ops/norm/norm.hpp"
#include "reference/ops/softmax/softmax.hpp"

// Makes the reference slip in one way at a time. A slip is named if the kernel's outputs are far
// closer to that, and are right once its effect is taken out, here and on fresh inputs.
namespace ulpgate {
namespace {

// Every tensor is held twice in fp64.
constexpr int64_t most_elements = 1 << 25;
// Each costs at most one evaluation of the graph, where the verdict on a failure takes 32.
constexpr size_t most_slips = 16;
// Each may cost a verdict.
constexpr int most_hearings = 2;
// A product that rounds after each term is far slower than the reference's.
constexpr int64_t most_products = 1 << 19;

using Nodes = std::vector<size_t>;

struct Slip {
  Cause cause;
  Nodes nodes;
  Rerun::Step step;
  // Whether only large inputs show it, and then as NaNs, which many faults give.
  bool needs_large_inputs = false;
};

// What loops over whole vectors leave of n terms.
std::set<int64_t> tails_of(int64_t n) {
  std::set<int64_t> tails;
  for (const int64_t width : vector_widths) {
    if (n > width && n % width != 0) tails.insert(n % width);
  }
  return tails;
}

// The reference on the inputs of one run, and the kernel's distance from it.
struct Comparison {
  const Graph& graph;
  const Contract& contract;
  Values run;
  Rerun plain = {graph, contract, run, Rerun::Floats::wide};
  Distance distance = {graph, run, plain.values()};

  Values with(const Slip& slip) const { return plain.with(graph, slip.nodes, slip.step); }

  // Whether the outputs pass once they have been moved as far as the slip moves the reference, but
  // the other way.
  bool passes_without(const Values& slipped) const {
    Values mended = run;
    for (const TensorId id : graph.of_kind(TensorKind::output)) {
      const Tensor& tensor = graph.tensors[id];
      if (slipped[id] == plain.values()[id] || tensor.dtype == DType::boolean) continue;
      const Grid grid(tensor.dtype);
      const std::vector<double> got = values_of(run[id]->view());
      const std::vector<double> want = values_of(slipped[id]->view());
      std::vector<double> values = values_of(plain.values()[id]->view());
      for (size_t i = 0; i < got.size(); ++i) {
        if (is_finite(got[i]) != (std::abs(want[i]) <= grid.max)) {
          values[i] = got[i];
        } else if (is_finite(got[i])) {
          values[i] += beyond_store(grid, got[i], want[i]);
        }
      }
      mended[id] = std::make_shared<TensorData>(tensor, tensor.dtype);
      mended[id]->view().write(0, tensor.count(), values.data());
    }
    return passes(graph, contract, mended);
  }
};

// How far along the line from `from` to `to` the point nearest to the kernel's outputs lies.
// Nothing if that point is not much nearer than `from`.
std::optional<double> share_of_way(const Comparison& seen, const Values& from, const Values& to) {
  double product = 0;
  double way = 0;
  double error = 0;
  for (const TensorId id : seen.graph.of_kind(TensorKind::output)) {
    if (from[id] == to[id]) continue;
    const std::vector<double> got = values_of(seen.run[id]->view());
    const std::vector<double> start = values_of(from[id]->view());
    const std::vector<double> end = values_of(to[id]->view());
    for (size_t i = 0; i < got.size(); ++i) {
      if (!is_finite(got[i] + start[i] + end[i])) continue;
      product += (got[i] - start[i]) * (end[i] - start[i]);
      way += (end[i] - start[i]) * (end[i] - start[i]);
      error += (got[i] - start[i]) * (got[i] - start[i]);
    }
  }
  return 4 * product * product > way * error ? std::optional(product / way) : std::nullopt;
}

// By the secant method on the logarithm.
std::optional<double> fit_eps(const Comparison& seen, const Nodes& norms, double stated) {
  double eps = stated;
  double next = 2 * larger(stated, 1e-12);
  Values values = seen.plain.values();
  for (int step = 0; step < 12 && std::abs(next / eps - 1) > 1e-7; ++step) {
    Values further = seen.plain.with(seen.graph, norms, with_eps(next));
    const std::optional<double> share = share_of_way(seen, further, values);
    const double last = std::exchange(eps, next);
    if (!share) break;
    next = eps * std::clamp(std::pow(larger(last, 1e-12) / eps, *share), 1.0 / 64, 64.0);
    values = std::move(further);
    if (next < stated / 4096) return std::nullopt;
  }
  // Where all rows have much the same variance, any small error in it passes for a change of eps.
  return next > 2.1 * stated || next < stated / 2 ? std::optional(next) : std::nullopt;
}

// The slips that a graph has room for, the likeliest first.
class Catalogue {
 public:
  explicit Catalogue(const Comparison& seen) : seen_(seen), graph_(seen.graph) {
    add_of_eps();
    add_of_masks();
    add_of_max();
    // None of the others makes a result infinite on ordinary inputs.
    if (seen.distance.mismatches > 0) return;
    for (size_t index = 0; index < graph_.nodes.size(); ++index) add_of_sums(index);
    if (list.size() > most_slips) list.erase(list.begin() + most_slips, list.end());
  }

  std::vector<Slip> list;

 private:
  Nodes nodes_where(const std::function<bool(const Node&)>& holds) const {
    Nodes nodes;
    for (size_t index = 0; index < graph_.nodes.size(); ++index) {
      if (holds(graph_.nodes[index])) nodes.push_back(index);
    }
    return nodes;
  }

  bool has_value(TensorId id, const std::function<bool(double)>& holds) const {
    return std::ranges::any_of(values_of(seen_.plain.values()[id]->view().in_memory_order()),
                               holds);
  }

  // Whether norm_with can stand in for it.
  bool is_row_norm(const Node& node) const {
    if (node.op != "lnorm" || node.outputs.size() > 1 || node.input("var")) return false;
    const Dims& dims = graph_.dst(node).dims;
    return dynamic_cast<const NormOp&>(op_of(node)).shape(dims, node).axes ==
           Dims{std::ssize(dims) - 1};
  }

  static bool is_plain_softmax(const Node& node) {
    return node.op == "softmax" && node.outputs.size() == 1;
  }

  void add_of_eps() {
    const Nodes norms = nodes_where(
        [](const Node& node) { return dynamic_cast<const NormOp*>(&op_of(node)) != nullptr; });
    if (norms.empty()) return;
    const double stated = eps_of(graph_.nodes[norms.front()]);
    list.push_back({{"misplaced-eps", "eps is not added"}, norms, with_eps(0)});
    if (std::ranges::all_of(norms, [&](size_t i) { return is_row_norm(graph_.nodes[i]); })) {
      list.push_back({{"misplaced-eps", "eps is added outside the root"},
                      norms,
                      norm_with({.adds_eps_outside = true})});
      list.push_back(
          {{"n-minus-1", "the variance divides by n - 1"}, norms, norm_with({.lost_degrees = 1})});
    }
    if (const std::optional<double> eps = fit_eps(seen_, norms, stated)) {
      list.push_back(
          {{"misplaced-eps", fmt::format("eps is about {:.2g}, not {:.2g}", *eps, stated)},
           norms,
           with_eps(*eps)});
    }
  }

  void add_of_masks() {
    std::set<TensorId> indices;
    for (const Node& node : graph_.nodes) {
      if (node.op == "gen_index") indices.insert(node.dst());
    }
    const Nodes masks = nodes_where([&](const Node& node) {
      return node.op == "binary" && graph_.dst(node).dtype == DType::boolean &&
             std::ranges::all_of(node.inputs,
                                 [&](const Port& port) { return indices.contains(port.tensor); });
    });
    for (const double shift : {1.0, -1.0}) {
      if (masks.empty()) break;
      const Node& mask = graph_.nodes[masks.front()];
      list.push_back({{"mask-off-by-one",
                       fmt::format("the mask {} is off by one, as if {} were one {}", mask.name,
                                   graph_.input(mask, "src").name, shift > 0 ? "more" : "less")},
                      masks,
                      with_changed({"src"}, [=](double index) { return index + shift; })});
    }

    const Nodes hiders = nodes_where([&](const Node& node) {
      return (node.op == "select" || node.op == "binary") &&
             std::ranges::any_of(node.inputs, [&](const Port& port) {
               return graph_.tensors[port.tensor].kind == TensorKind::input &&
                      has_value(port.tensor, [](double x) { return x == -infinity; });
             });
    });
    for (const double finite : {-1e4, -1e9, -1e30}) {
      // A stand-in shows only beside scores that are about as low.
      const auto comes_near = [&](size_t index) {
        const auto is_low = [=](double x) { return is_finite(x) && x < finite / 2; };
        return has_value(graph_.nodes[index].dst(), is_low) ||
               (finite == -1e4 && seen_.distance.mismatches > 0);
      };
      if (std::ranges::none_of(hiders, comes_near)) break;
      list.push_back(
          {{"finite-mask", fmt::format("a finite value, such as {:g}, stands in for -inf", finite)},
           hiders,
           with_changed({"src", "src1"}, [=](double x) { return x == -infinity ? finite : x; })});
    }
  }

  void add_of_max() {
    const Nodes nodes = nodes_where(is_plain_softmax);
    if (nodes.empty() || seen_.distance.mismatches == 0) return;
    list.push_back({{"overflow", "the max is not subtracted, so exp leaves the range of f32"},
                    nodes,
                    softmax_with({}, SoftmaxFormula::without_max),
                    true});
    if (!is_logsoftmax(graph_.nodes[nodes.front()])) return;
    list.push_back({{"overflow", "the log is taken of the softmax, which underflows"},
                    nodes,
                    softmax_with({}, SoftmaxFormula::log_of_quotient),
                    true});
  }

  void add_tails(const Nodes& nodes, int64_t n, const std::function<Rerun::Step(int64_t)>& step) {
    for (const int64_t lost : tails_of(n)) {
      const std::string words =
          fmt::format("the last {} of {} terms are missing in {}", lost, n, names_of(nodes));
      list.push_back({{"lost-term", words}, nodes, step(lost)});
    }
  }

  void add_accumulators(const Nodes& nodes, const std::function<Rerun::Step(DType)>& step) {
    for (const DType dtype : {DType::bf16, DType::f16}) {
      if (seen_.contract.accumulator_bits <= info(dtype).precision) continue;
      const std::string words =
          fmt::format("the sums of {} are kept in {}", names_of(nodes), to_string(dtype));
      list.push_back({{"narrow-accumulator", words}, nodes, step(dtype)});
    }
  }

  std::string names_of(const Nodes& nodes) const {
    std::vector<std::string> names;
    for (const size_t index : nodes) names.push_back(graph_.nodes[index].name);
    return join(names, " and ");
  }

  void add_of_sums(size_t index) {
    const Node& node = graph_.nodes[index];
    if (node.op == "matmul") return add_of_product(index);
    const bool is_softmax = is_plain_softmax(node);
    if (!is_softmax && !is_row_norm(node)) return;
    const Dims& dims = graph_.dst(node).dims;
    const int64_t axis = is_softmax ? node.attrs.integer("axis") : std::ssize(dims) - 1;
    const auto adding = [&](RowSum sum) {
      return is_softmax ? softmax_with(sum) : norm_with({sum});
    };
    add_tails({index}, dims[axis], [&](int64_t lost) {
      // Keys that attention skips are missing from the product too.
      return is_softmax && !is_logsoftmax(node) ? with_tail(axis, lost, -infinity)
                                                : adding({.lost = lost});
    });
    add_accumulators({index}, [&](DType dtype) { return adding({.accumulator = dtype}); });
  }

  // A fused kernel computes the products of one src in one loop.
  void add_of_product(size_t index) {
    const std::optional<TensorId> src = graph_.nodes[index].input("src");
    const Nodes nodes = nodes_where(
        [&](const Node& node) { return node.op == "matmul" && node.input("src") == src; });
    if (nodes.front() != index) return;
    const Dims& dims = graph_.tensors[src.value()].dims;
    add_tails(nodes, dims.back(),
              [&](int64_t lost) { return with_tail(std::ssize(dims) - 1, lost, 0); });
    const auto is_small_and_plain = [&](size_t each) {
      const Node& node = graph_.nodes[each];
      return node.inputs.size() == 2 && is_wide_float(graph_.dst(node).dtype) &&
             graph_.dst(node).count() * dims.back() <= most_products;
    };
    if (std::ranges::all_of(nodes, is_small_and_plain)) add_accumulators(nodes, serial_product);
  }

  const Comparison& seen_;
  const Graph& graph_;
};

// A crafted fill has few values that count, and several slips may give the same ones.
bool holds_on_fresh_inputs(Program& program, const Comparison& seen, const Slip& slip) {
  const double scale = slip.needs_large_inputs ? 64 : 1;
  const Comparison fresh{seen.graph, seen.contract,
                         program.run(fresh_inputs(program, seen.contract, seen.run, scale))};
  const Values slipped = fresh.with(slip);
  const Distance distance(fresh.graph, fresh.run, slipped);
  if (slip.needs_large_inputs)
    return fresh.distance.mismatches > 0 && distance.is_below(fresh.distance, 32);
  return !fresh.distance.is_below(distance, 1.5) && fresh.passes_without(slipped);
}

}  // namespace

Explanation usual_slip(Program& program, const Contract& contract, const Values& run) {
  const Graph& graph = program.graph();
  if (graph.element_total() > most_elements || !program.runs_on_demand()) return std::nullopt;
  const Comparison seen{graph, contract, run};
  const std::vector<Slip> slips = Catalogue(seen).list;
  std::vector<std::pair<const Slip*, Distance>> closer;
  for (const Slip& slip : slips) {
    const Distance distance(graph, run, seen.with(slip));
    if (distance.is_far_below(seen.distance)) closer.emplace_back(&slip, distance);
  }
  int hearings = 0;
  for (const auto& [slip, distance] : closer) {
    // Among near equals, the first that holds wins.
    const auto beats_it = [&own = distance](const auto& rival) {
      return rival.second.is_below(own, 1.25);
    };
    if (std::ranges::any_of(closer, beats_it)) continue;
    if (++hearings > most_hearings) break;
    if (!holds_on_fresh_inputs(program, seen, *slip) || !seen.passes_without(seen.with(*slip)))
      continue;
    return Cause{
        slip->cause.code,
        slip->cause.words + ": the reference gives the kernel's outputs once it does the same"};
  }
  return std::nullopt;
}

}  // namespace ulpgate
