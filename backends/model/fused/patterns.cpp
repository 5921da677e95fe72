#include "backends/model/fused/patterns.hpp"

#include <algorithm>
#include <set>

#include "backends/model/fused/kernels.hpp"

namespace ulpgate::model {
namespace {

using MaybeId = std::optional<TensorId>;

// Gathers the nodes of one fused kernel, from the last one backwards.
class Match {
 public:
  Match(const Graph& graph, const std::vector<Step>& steps) : graph_(graph), steps_(steps) {}

  // Takes in the node that writes `id`, if it is still free, is this op, and has one output.
  const Node* take(MaybeId id, std::string_view op, std::string_view alg = "") {
    for (size_t index = 0; index < graph_.nodes.size(); ++index) {
      const Node& node = graph_.nodes[index];
      if (node.dst() != id) continue;
      if (steps_[index].kernel == nullptr || steps_[index].is_fused || node.op != op ||
          node.outputs.size() != 1 || node.input("bias") ||
          (!alg.empty() && node.attrs.text("alg") != alg))
        return nullptr;
      members_.insert(index);
      return &node;
    }
    return nullptr;
  }

  // The same for the writer of one of `reader`'s inputs. A missing reader has no inputs.
  const Node* take(const Node* reader, std::string_view role, std::string_view op,
                   std::string_view alg = "") {
    return reader ? take(reader->input(role), op, alg) : nullptr;
  }

  const Tensor& input(const Node* node, std::string_view role) const {
    return graph_.input(*node, role);
  }
  const Tensor& dst(const Node* node) const { return graph_.dst(*node); }
  std::string type_of(const Node* node) const { return std::string(to_string(dst(node).dtype)); }

  // Whether the node works along the axis that is `from_end` from the end.
  bool runs_along(const Node* node, int64_t from_end) const {
    return node && node->attrs.integer("axis") == std::ssize(dst(node).dims) - from_end;
  }

  // Whether `fused` can take the place of the last member without anyone missing a tensor.
  bool can_become(const Node& fused, const std::vector<std::vector<size_t>>& readers) const {
    for (const size_t index : members_) {
      const Node& node = graph_.nodes[index];
      const Tensor& result = graph_.dst(node);
      const bool is_kept = std::ranges::contains(fused.outputs, node.dst(), &Port::tensor);
      const bool is_mask = node.op == "gen_index" || result.dtype == DType::boolean;
      if (result.count() == 0 || (!is_mask && !is_wide_float(result.dtype))) return false;
      if (!is_kept && result.kind != TensorKind::inner) return false;
      for (const size_t reader : readers[node.dst()]) {
        if (!members_.contains(reader) && (!is_kept || reader < *members_.rbegin())) return false;
      }
    }
    return std::ranges::all_of(fused.inputs, [&](const Port& port) {
      const Tensor& tensor = graph_.tensors[port.tensor];
      const bool is_inside = std::ranges::any_of(
          members_, [&](size_t index) { return graph_.nodes[index].dst() == port.tensor; });
      return !is_inside && tensor.count() > 0 &&
             (port.role == "target" ? tensor.dtype == DType::s32 : is_wide_float(tensor.dtype));
    });
  }

  const std::set<size_t>& members() const { return members_; }

 private:
  const Graph& graph_;
  const std::vector<Step>& steps_;
  std::set<size_t> members_;
};

Port port(std::string role, const Node* reader, std::string_view its_role) {
  return {std::move(role), *reader->input(its_role)};
}

// Whether each run of query heads shares one head of keys and values.
bool are_heads_grouped(const Dims& queries, const Dims& keys, const Dims& values) {
  if (keys.size() != queries.size() || values.size() != queries.size()) return false;
  bool is_shared = false;
  for (size_t axis = 0; axis + 2 < queries.size(); ++axis) {
    is_shared = is_shared || keys[axis] != queries[axis];
    if (keys[axis] != values[axis] || (is_shared && keys[axis] != 1)) return false;
  }
  return true;
}

bool takes_causal_mask(Match& match, const Node* masked) {
  const Node* visible = match.take(masked, "cond", "binary", "ge");
  const Node* query = match.take(visible, "src", "gen_index");
  const Node* key = match.take(visible, "src1", "gen_index");
  return match.runs_along(query, 2) && match.runs_along(key, 1) &&
         query->input("src") == masked->input("src") && key->input("src") == masked->input("src") &&
         match.input(masked, "src1").count() == 1;
}

std::optional<Step> find_attention(Match& match, const Node& last) {
  const Node* context = match.take(last.dst(), "matmul");
  const Node* weights = match.take(context, "src", "softmax", "softmax");
  const Node* masked = match.take(weights, "src", "select");
  const Node* scaled = match.take(masked ? masked : weights, "src", "binary", "mul");
  const Node* scores = match.take(scaled, "src", "matmul");
  if (!scores || !match.runs_along(weights, 1) || weights->attrs.flag("inf_as_zero") ||
      match.input(scaled, "src1").count() != 1 ||
      match.dst(weights).dims != match.dst(scores).dims ||
      (masked && !takes_causal_mask(match, masked)) ||
      !are_heads_grouped(match.input(scores, "src").dims, match.input(scores, "wei").dims,
                         match.input(context, "wei").dims))
    return std::nullopt;
  Node node{last.name, "attention", {}, scores->inputs, last.outputs};
  node.attrs.values["weights_type"] = match.type_of(weights);
  node.inputs.push_back(port("values", context, "wei"));
  node.inputs.push_back(port("scale", scaled, "src1"));
  if (masked) node.inputs.push_back(port("hidden_score", masked, "src1"));
  return Step{node, attention};
}

std::optional<Step> find_gated_mlp(Match& match, const Node& last) {
  const Node* down = match.take(last.dst(), "matmul");
  const Node* hidden = match.take(down, "src", "binary", "mul");
  const Node* activation = match.take(hidden, "src", "eltwise");
  const Node* gate = match.take(activation, "src", "matmul");
  const Node* up = match.take(hidden, "src1", "matmul");
  if (!gate || !up || gate->input("src") != up->input("src") ||
      match.dst(gate).dims != match.dst(up).dims || match.dst(down).dims.size() != 2)
    return std::nullopt;
  Node node{last.name, "gated_mlp", activation->attrs, gate->inputs, last.outputs};
  node.attrs.values["hidden_type"] = match.type_of(hidden);
  node.inputs.push_back(port("wei_up", up, "wei"));
  node.inputs.push_back(port("wei_down", down, "wei"));
  return Step{node, gated_mlp};
}

std::optional<Step> find_add_norm(Match& match, const Node& last) {
  const Node* norm = match.take(last.dst(), "lnorm");
  const Node* sum = match.take(norm, "src", "binary", "add");
  if (!sum || !match.runs_along(norm, 1) || norm->input("var") ||
      match.input(sum, "src").dims != match.input(sum, "src1").dims)
    return std::nullopt;
  Node node{last.name, "add_norm", norm->attrs, sum->inputs, last.outputs};
  for (const char* role : {"scale", "shift"}) {
    if (norm->input(role)) node.inputs.push_back(port(role, norm, role));
  }
  node.outputs.push_back({"sum", sum->dst()});
  return Step{node, add_norm};
}

std::optional<Step> find_cross_entropy(Match& match, const Node& last) {
  const Node* loss = match.take(last.dst(), "reduce", "sum");
  const Node* picked = match.take(loss, "src", "select");
  const Node* negated = match.take(picked, "src", "eltwise", "linear");
  const Node* logs = match.take(negated, "src", "softmax", "logsoftmax");
  const Node* is_target = match.take(picked, "cond", "binary", "eq");
  const Node* index = match.take(is_target, "src", "gen_index");
  if (!match.runs_along(logs, 1) || !match.runs_along(index, 1)) return std::nullopt;
  Dims one_per_row = match.dst(logs).dims;
  one_per_row.back() = 1;
  if (negated->attrs.real("alpha") != -1 || negated->attrs.real("beta") != 0 ||
      match.dst(index).dims != match.dst(logs).dims || match.dst(loss).dims != one_per_row ||
      match.input(is_target, "src1").dims != one_per_row ||
      match.input(picked, "src1").count() != 1)
    return std::nullopt;
  const std::vector<Port> inputs{port("src", logs, "src"), port("target", is_target, "src1"),
                                 port("elsewhere", picked, "src1")};
  return Step{{last.name, "cross_entropy", {}, inputs, last.outputs}, cross_entropy};
}

}  // namespace

void use_fused_kernels(const Graph& graph, std::vector<Step>& steps) {
  const auto readers = consumers_of(graph);
  for (size_t last = 0; last < steps.size(); ++last) {
    for (const auto find : {find_attention, find_gated_mlp, find_add_norm, find_cross_entropy}) {
      Match match(graph, steps);
      const std::optional<Step> fused = find(match, graph.nodes[last]);
      if (!fused || !match.can_become(fused->node, readers)) continue;
      for (const size_t member : match.members()) steps[member].kernel = nullptr;
      steps[last] = {fused->node, fused->kernel, /*is_fused=*/true};
    }
  }
  std::erase_if(steps, [](const Step& step) { return step.kernel == nullptr; });
}

}  // namespace ulpgate::model
