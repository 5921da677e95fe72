#include "harness/fill/fill.hpp"

#include <algorithm>

#include "core/parallel.hpp"
#include "harness/files/tensor_file.hpp"
#include "harness/fill/catalog.hpp"
#include "harness/fill/paint.hpp"
#include "harness/fill/specials.hpp"
#include "harness/fill/steer.hpp"
#include "harness/fill/targets.hpp"
#include "reference/coded_fill.hpp"
#include "reference/empty.hpp"
#include "reference/pointwise.hpp"

namespace ulpgate {
namespace {

// Enough to meet every exponent, and some ties.
constexpr int64_t scattered_samples = 1024;

// The node that combines the elements of an input, and which of its inputs they are: for codes,
// the node that reads them once they are decoded.
std::pair<const Node*, size_t> user_of(const Graph& graph, const Node& node, size_t input) {
  if (input != 0 || !op_of(node).traits().decodes) return {&node, input};
  for (const Node* later = &node; later != &graph.nodes.back();) {
    const auto port = std::ranges::find((++later)->inputs, node.dst(), &Port::tensor);
    if (port != later->inputs.end()) return {later, port - later->inputs.begin()};
  }
  return {&node, input};
}

std::vector<Recipe> plan_recipes(const Case& test, const Contract& contract, Random random,
                                 int64_t draw, Steering steering) {
  const Graph& graph = test.graph;
  const std::string& fill = test.fill.name;
  std::vector<Recipe> recipes(graph.tensors.size());
  std::vector<bool> is_planned(graph.tensors.size());
  const bool is_empty = has_empty_tensor(graph);
  std::optional<Targets> targets;
  const GeneralFill* general = find_general_fill(fill);
  const GeneralFill row = general != nullptr ? *general : GeneralFill{};
  const bool overflows = row.aim == Aim::near_overflow;
  if (row.aim != Aim::none) targets.emplace(graph);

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
    plan.weights = row.weights;
    plan.steering = steering;
    if (row.aim == Aim::balanced) plan.target = targets->balanced(plan);
    if (row.aim == Aim::saturating) plan.target = targets->saturating(plan);
    if (overflows) {
      plan.target = targets->near_overflow(plan);
      plan.ceiling = targets->ceiling();
    }
    recipes[node.dst()].magnitude = op_of(node).plan_fill(plan);
    for (const Port& port : node.inputs) recipes[port.tensor].is_free = false;
  }

  if (row.adapt != nullptr) row.adapt(graph, test.fill, recipes);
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

// A fill keeps its values when a backend comes to state that it rounds to nearest. Only the case's
// own word on that, which is in its repro string, changes them.
Contract contract_for_fills(const Case& test, Contract contract) {
  contract.accumulator_may_truncate = true;
  contract.apply(test.contract);
  return contract;
}

bool is_constant(const Pattern& pattern) {
  return pattern.draw == Pattern::Draw::zero && !pattern.random_sign;
}

bool is_random(const Recipe& recipe) {
  return recipe.patch ||
         !(is_constant(recipe.pattern) || recipe.pattern.draw == Pattern::Draw::index);
}

}  // namespace

Filler::Filler(const Case& test, const Contract& contract, int64_t draw, Steering steering)
    : test_(test),
      contract_(contract_for_fills(test, contract)),
      draw_(draw),
      random_(Random{test.seed}.fork(draw)),
      recipes_(plan_recipes(test, contract_, random_, draw, steering)) {}

bool Filler::is_independent(TensorId id) const {
  const Tensor& tensor = test_.graph.tensors[id];
  return tensor.file.empty() && tensor.count() > 0 && is_random(recipes_[id]) &&
         !recipes_[id].derive;
}

bool Filler::is_like(const Filler& other) const {
  return std::ranges::equal(recipes_, other.recipes_, [](const Recipe& a, const Recipe& b) {
    return a.pattern == b.pattern && !a.patch == !b.patch;
  });
}

void Filler::draw(TensorId id, const Values& values) const {
  const Tensor& tensor = test_.graph.tensors[id];
  const Recipe& recipe = recipes_[id];
  const Random stream = random_.fork(tensor.name);
  if (!recipe.added) return draw_values(recipe, stream, draw_, values[id]->view());
  Tensor as_taken = tensor;
  as_taken.layout = values[id]->layout();
  draw_sums(recipe, stream, draw_, as_taken, values[*recipe.added]->view(), values[id]->view());
}

void Filler::derive(const Values& values) const {
  for (const Recipe& recipe : recipes_) {
    if (recipe.derive) recipe.derive(views_of(values));
  }
}

void Filler::describe(TensorId id, Inputs& inputs) const {
  using Draw = Pattern::Draw;
  const Recipe& recipe = recipes_[id];
  const Tensor& tensor = test_.graph.tensors[id];
  if (!recipe.patch && !recipe.added && !recipe.derive)
    inputs.repeats[id] = is_constant(recipe.pattern) ? ~AxisSet{0} : recipe.pattern.shared;
  inputs.is_random |= is_random(recipe);
  inputs.must_draw_all |= recipe.must_draw_all && recipe.draws > 1;
  inputs.draws_wanted = std::max(inputs.draws_wanted, recipe.draws);
  if (!recipe.note.empty()) inputs.notes.push_back(tensor.name + ": " + recipe.note);
  const bool is_scattered =
      recipe.pattern.draw == Draw::scattered || recipe.pattern.draw == Draw::swept;
  if (is_scattered && test_.graph.nodes.front().inputs.front().tensor == id)
    inputs.draws_wanted =
        std::max(inputs.draws_wanted, ceil_div(scattered_samples, tensor.count()));
}

Inputs Filler::fill(const Graph& taken, MemoryNeeds needs) const {
  const Graph& graph = test_.graph;
  Inputs inputs{Values(graph.tensors.size()), std::vector<AxisSet>(graph.tensors.size())};
  if (test_.fill.name == steered_fill) steer(test_, contract_, draw_, taken, needs, inputs);
  std::vector<TensorId> ids = graph.of_kind(TensorKind::input);
  std::erase_if(ids, [&](TensorId id) { return inputs.values[id] != nullptr; });
  std::stable_partition(ids.begin(), ids.end(), [&](TensorId id) { return !recipes_[id].added; });
  // Only the largest input must show every value: a broadcast one would take thousands of draws.
  const Tensor* shows_all = nullptr;
  for (const TensorId id : ids) {
    const Tensor& tensor = graph.tensors[id];
    inputs.values[id] = std::make_shared<TensorData>(taken.tensors[id], needs);
    if (tensor.count() == 0) continue;
    if (!tensor.file.empty()) {
      const std::string note = load_tensor_file(tensor.file, inputs.values[id]->view()).note;
      if (!note.empty()) inputs.notes.push_back(tensor.name + ": " + note);
      continue;
    }
    draw(id, inputs.values);
    describe(id, inputs);
    const bool is_largest = shows_all == nullptr || tensor.count() > shows_all->count();
    if (recipes_[id].pattern.draw == Pattern::Draw::every_value && is_largest) shows_all = &tensor;
  }
  if (shows_all != nullptr) {
    const int64_t draws = ceil_div(every_value_count(shows_all->dtype), shows_all->count());
    inputs.draws_wanted = std::max(inputs.draws_wanted, draws);
    inputs.must_draw_all = true;
  }
  derive(inputs.values);
  return inputs;
}

}  // namespace ulpgate
