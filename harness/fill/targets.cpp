#include "harness/fill/targets.hpp"

#include <algorithm>

#include "reference/coding.hpp"
#include "reference/pointwise.hpp"

namespace ulpgate {
namespace {

// Past f16's largest value, by so little that a later factor can bring it back.
constexpr double past_f16 = 1e5;

// Most rows of scores with this spread hold one above 88, where f32's exp overflows.
constexpr double past_exp = 64;

bool joins_two(const Node& node) {
  return is_pointwise(node) && node.inputs.size() == 2 && !scales_or_shifts(node);
}

}  // namespace

Targets::Targets(const Graph& graph)
    : graph_(graph), consumers_(consumers_of(graph)), is_narrow_(has_f16(graph)) {
  // For each tensor: the nearest sum before it, along first inner inputs, that reads a free input.
  std::vector<const Node*> scalable(graph.tensors.size());
  for (const Node& node : graph.nodes) {
    const Node*& source = scalable[node.dst()];
    for (const Port& port : node.inputs) {
      const Coding coding = coding_of(graph, node, port.role);
      const Tensor& tensor = graph.tensors[coding.scale ? coding.codes : port.tensor];
      const bool is_free = tensor.kind == TensorKind::input && !tensor.has_own_values();
      if (is_free && op_of(node).traits().takes_target) source = &node;
      if (source == nullptr && op_of(node).traits().chooser != port.role)
        source = scalable[port.tensor];
    }
    if (op_of(node).traits().saturates && source != nullptr) before_saturation_.insert(source);
    if (!op_of(node).traits().takes_target) continue;
    last_sum_ = &node;
    has_activation_ |= feeds_activation(node);
  }
}

double Targets::balanced(const FillPlan& plan) const {
  const std::vector<size_t>& readers = consumers_[plan.node.dst()];
  if (readers.size() != 1 || !joins_two(graph_.nodes[readers.front()])) return 1;
  const Node& reader = graph_.nodes[readers.front()];
  const TensorId other = reader.inputs.back().tensor;
  const Tensor& factor = graph_.tensors[other];
  if (factor.fill.empty() || !factor.file.empty()) return 1;
  // The reader's op knows what it makes of a result of 1.

  const double gain = op_of(reader).plan_fill({graph_, reader, plan.contract, plan.recipes});
  return 1 / std::clamp(gain, 0x1p-8, 1.0);
}

double Targets::saturating(const FillPlan& plan) const {
  return balanced(plan) * (before_saturation_.contains(&plan.node) ? past_exp : 1);
}

bool Targets::is_pushed(const Node& node) const {
  if (has_activation_) return op_of(node).traits().takes_target && feeds_activation(node);
  return &node == (last_sum_ != nullptr ? last_sum_ : &graph_.nodes.front());
}

double Targets::near_overflow(const FillPlan& plan) const {
  const Node& node = plan.node;
  const Tensor& dst = graph_.dst(node);
  if (is_pushed(node)) {
    if (dst.kind == TensorKind::output) return info(dst.dtype).max / 4;
    return is_narrow_ && dst.dtype == DType::f32 ? past_f16 : info(dst.dtype).max / 8;
  }
  if (!op_of(node).traits().takes_target) return 1;
  // Bringing a huge input all the way down would leave the weights no precision.
  if (plan.recipes[node.inputs.front().tensor].magnitude > 64) return 1024;
  // A sum that joins another is a gate's other factor, or a residual.
  const auto joins = [&](size_t reader) { return joins_two(graph_.nodes[reader]); };
  return has_activation_ && std::ranges::any_of(consumers_[node.dst()], joins) ? 0x1p-7 : 1;
}

double Targets::ceiling() const { return info(is_narrow_ ? DType::f16 : DType::bf16).max / 16; }

bool Targets::feeds_activation(const Node& node) const {
  return std::ranges::any_of(consumers_[node.dst()], [&](size_t reader) {
    return op_of(graph_.nodes[reader]).traits().is_activation;
  });
}

}  // namespace ulpgate
