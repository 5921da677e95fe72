#include "harness/fill/fill.hpp"

#include <algorithm>

#include "core/parallel.hpp"
#include "harness/files/tensor_file.hpp"
#include "harness/fill/catalog.hpp"
#include "harness/fill/paint.hpp"
#include "harness/fill/specials.hpp"
#include "harness/fill/targets.hpp"
#include "reference/axis_trace.hpp"
#include "reference/coded_fill.hpp"
#include "reference/empty.hpp"
#include "reference/pointwise.hpp"

namespace ulpgate {
namespace {

// Enough to meet every exponent, and some ties.
constexpr int64_t scattered_samples = 1024;

// Gives the inputs of all rows, or of all columns, of the last result the same values.
void repeat_along(const Graph& graph, bool rows, std::vector<Recipe>& recipes) {
  const int64_t last = std::ssize(graph.result().dims) - 1;
  for (int64_t axis = rows ? 0 : last; axis < (rows ? last : last + 1); ++axis) {
    const auto trace = trace_axis(graph, axis);
    for (TensorId id = 0; trace && id < recipes.size(); ++id) {
      if (trace->axes[id] == no_axis || graph.tensors[id].has_own_values()) continue;
      recipes[id].pattern.shared |= 1U << trace->axes[id];
    }
  }
}

// The node that combines the elements of an input, and which of its inputs they are: for codes,
// the node that reads them once they are decoded.
std::pair<const Node*, size_t> user_of(const Graph& graph, const Node& node, size_t input) {
  if (input != 0 || !op_of(node).decodes()) return {&node, input};
  for (const Node* later = &node; later != &graph.nodes.back();) {
    const auto port = std::ranges::find((++later)->inputs, node.dst(), &Port::tensor);
    if (port != later->inputs.end()) return {later, port - later->inputs.begin()};
  }
  return {&node, input};
}

std::vector<Recipe> plan_recipes(const Case& test, const Contract& contract, Random random,
                                 int64_t draw) {
  const Graph& graph = test.graph;
  const std::string& fill = test.fill.name;
  std::vector<Recipe> recipes(graph.tensors.size());
  std::vector<bool> is_planned(graph.tensors.size());
  const bool is_empty = has_empty_tensor(graph);
  std::optional<Targets> targets;
  const bool overflows = fill == "near-overflow";
  if (overflows || fill == "balanced" || fill == "saturating") targets.emplace(graph);

  // An op may fit its fill to a constant that a later node reads.
  for (TensorId id = 0; id < recipes.size(); ++id) {
    const Tensor& tensor = graph.tensors[id];
    if (tensor.fill.empty()) continue;
    recipes[id].pattern = general_pattern(Spec::parse(tensor.fill), tensor.dtype);
  }
  for (const Node& node : graph.nodes) {
    // An extreme fill is meant for one node, and would only compound in the others.
    const bool follows = is_pointwise(node) && &node != &graph.nodes.front();
    const bool is_mild = overflows ? !targets->is_pushed(node) : fill == "tiny" && follows;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const TensorId id = node.inputs[i].tensor;
      const Tensor& tensor = graph.tensors[id];
      if (tensor.kind != TensorKind::input || is_planned[id]) continue;
      is_planned[id] = true;
      const Spec spec = tensor.has_own_values() ? Spec::parse(tensor.fill)
                        : is_mild               ? Spec{"normal"}
                                                : test.fill;
      // Tiny values must still show in the narrowest type that they pass through.
      const bool is_narrow = spec.name == "tiny" && is_wide_float(tensor.dtype) && has_f16(graph);
      recipes[id] = {.pattern = general_pattern(spec, is_narrow ? DType::f16 : tensor.dtype),
                     .is_free = !tensor.has_own_values()};
      if (spec.name != "specials") continue;
      const auto [user, input] = user_of(graph, node, i);
      add_specials(graph, *user, input, draw, recipes[id]);
    }
    if (is_empty) continue;
    FillPlan plan{graph, node, contract, recipes, fill, random.fork(node.name)};
    plan.draw = draw;
    if (fill == "balanced") plan.target = targets->balanced(plan);
    if (fill == "saturating") plan.target = targets->saturating(plan);
    if (overflows) {
      plan.target = targets->near_overflow(plan);
      plan.ceiling = targets->ceiling();
    }
    recipes[node.dst()].magnitude = op_of(node).plan_fill(plan);
    for (const Port& port : node.inputs) recipes[port.tensor].is_free = false;
  }

  if (fill.starts_with("broadcast-")) repeat_along(graph, fill == "broadcast-rows", recipes);
  for (TensorId id = 0; fill == "constant" && id < recipes.size(); ++id) {
    if (const std::string* value = test.fill.find(lowercase(graph.tensors[id].name))) {
      recipes[id] = {Pattern::constant(parse_real(*value))};
    }
  }
  // What is added must be drawn first, which a zero point that serves as codes too may not be.
  for (Recipe& recipe : recipes) {
    if (recipe.added && recipes[*recipe.added].added) recipe.added.reset();
  }
  return recipes;
}

void draw_values(const Recipe& recipe, Random stream, int64_t draw, const View& view) {
  paint(recipe.pattern, stream, draw, view);
  if (recipe.patch) recipe.patch(view, stream.fork("patch"));
}

// The values are drawn in f32, since the tensor's type may hold only their sums with `added`.
void draw_sums(const Recipe& recipe, Random stream, int64_t draw, const Tensor& tensor,
               const View& added, const View& view) {
  const TensorData drawn(tensor, DType::f32);
  draw_values(recipe, stream, draw, drawn.view());
  const Dims order = memory_order(view.dims, view.strides);
  const View from = drawn.view().permuted(order).coalesced();
  const View offsets = stretched_in_order(added, view.dims, order);
  const View to = view.permuted(order).coalesced();
  parallel_pieces(view.count(), strip_length, [&](int64_t first, int64_t count) {
    StripOf<double> sums;
    StripOf<double> others;
    from.read(first, count, sums.data());
    offsets.read(first, count, others.data());
    simd_for(count, [&](int64_t i) { sums[i] += others[i]; });
    to.write(first, count, sums.data());
  });
}

}  // namespace

Inputs fill_inputs(const Case& test, const Contract& contract, int64_t draw, const Graph& taken,
                   MemoryNeeds needs) {
  using Draw = Pattern::Draw;
  const Graph& graph = test.graph;
  const Random random = Random{test.seed}.fork(draw);
  Inputs inputs{Values(graph.tensors.size()), std::vector<AxisSet>(graph.tensors.size())};
  const std::vector<Recipe> recipes = plan_recipes(test, contract, random, draw);
  std::vector<TensorId> ids = graph.of_kind(TensorKind::input);
  std::stable_partition(ids.begin(), ids.end(), [&](TensorId id) { return !recipes[id].added; });
  // Only the largest input must show every value: a broadcast one would take thousands of draws.
  const Tensor* shows_all = nullptr;
  for (const TensorId id : ids) {
    const Tensor& tensor = graph.tensors[id];
    inputs.values[id] = std::make_shared<TensorData>(taken.tensors[id], needs);
    const View& view = inputs.values[id]->view();
    if (tensor.count() == 0) continue;
    if (!tensor.file.empty()) {
      const std::string note = load_tensor_file(tensor.file, view).note;
      if (!note.empty()) inputs.notes.push_back(tensor.name + ": " + note);
      continue;
    }
    const Pattern& pattern = recipes[id].pattern;
    const auto& patch = recipes[id].patch;
    const Random stream = random.fork(tensor.name);
    const auto& added = recipes[id].added;
    if (added) {
      draw_sums(recipes[id], stream, draw, taken.tensors[id], inputs.values[*added]->view(), view);
    } else {
      draw_values(recipes[id], stream, draw, view);
    }

    const bool is_constant = pattern.draw == Draw::zero && !pattern.random_sign;
    if (!patch && !added) inputs.repeats[id] = is_constant ? ~AxisSet{0} : pattern.shared;
    inputs.is_random |= patch || !(is_constant || pattern.draw == Draw::index);
    inputs.draws_wanted = std::max(inputs.draws_wanted, recipes[id].draws);
    const bool is_scattered = pattern.draw == Draw::scattered || pattern.draw == Draw::swept;
    if (is_scattered && graph.nodes.front().inputs.front().tensor == id) {
      inputs.draws_wanted =
          std::max(inputs.draws_wanted, ceil_div(scattered_samples, tensor.count()));
    }
    const bool is_largest = shows_all == nullptr || tensor.count() > shows_all->count();
    if (pattern.draw == Draw::every_value && is_largest) shows_all = &tensor;
  }
  if (shows_all != nullptr) {
    const int64_t draws = ceil_div(every_value_count(shows_all->dtype), shows_all->count());
    inputs.draws_wanted = std::max(inputs.draws_wanted, draws);
    inputs.must_draw_all = true;
  }
  for (const TensorId id : ids) {
    if (!recipes[id].derive) continue;
    recipes[id].derive(views_of(inputs.values));
    inputs.repeats[id] = 0;
  }
  return inputs;
}

}  // namespace ulpgate
