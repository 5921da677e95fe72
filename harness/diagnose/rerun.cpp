#include "harness/diagnose/rerun.hpp"

#include <algorithm>

#include "harness/diagnose/suspect.hpp"
#include "harness/fill/fill.hpp"
#include "harness/verdict/keeper.hpp"

namespace ulpgate {

double beyond_store(const Grid& grid, double got, double want) {
  return std::copysign(larger(std::abs(got - want) - grid.gap(got) / 2, 0), got - want);
}

Distance::Distance(const Graph& graph, const Values& run, const Values& reference) {
  for (const TensorId id : graph.of_kind(TensorKind::output)) {
    const DType dtype = graph.tensors[id].dtype;
    const Grid grid(dtype == DType::boolean ? DType::u8 : dtype);
    const std::vector<double> got = values_of(run[id]->view());
    const std::vector<double> want = values_of(reference[id]->view());
    for (size_t i = 0; i < got.size(); ++i) {
      const bool is_due_finite = std::abs(want[i]) <= grid.max;
      if (is_finite(got[i]) != is_due_finite) {
        ++mismatches;
      } else if (is_due_finite) {
        sum += std::abs(beyond_store(grid, got[i], want[i]));
      }
    }
  }
}

bool Distance::is_below(const Distance& other, double factor) const {
  return factor * static_cast<double>(mismatches) <= static_cast<double>(other.mismatches) &&
         (mismatches < other.mismatches || factor * sum < other.sum);
}

Rerun::Rerun(const Graph& graph, const Contract& contract, Values run, Floats floats)
    : contract_(contract), floats_(floats), values_(std::move(run)) {
  for (const Node& node : graph.nodes) compute(graph, node, evaluate_into_views, values_);
}

Values Rerun::with(const Graph& graph, std::span<const size_t> nodes, const Step& step) const {
  Values values = values_;
  const auto has_changed = [&](const Port& port) {
    return values[port.tensor] != values_[port.tensor];
  };
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    const Node& node = graph.nodes[index];
    if (std::ranges::contains(nodes, index)) {
      compute(graph, node, step, values);
    } else if (op_of(node).traits().reads_values && std::ranges::any_of(node.inputs, has_changed)) {
      compute(graph, node, evaluate_into_views, values);
    }
  }
  return values;
}

void Rerun::compute(const Graph& graph, const Node& node, const Step& step, Values& values) const {
  for (const Port& port : node.outputs) {
    const Tensor& tensor = graph.tensors[port.tensor];
    const bool is_wide = floats_ == Floats::wide && is_wide_float(tensor.dtype);
    values[port.tensor] = std::make_shared<TensorData>(tensor, is_wide ? DType::f64 : tensor.dtype);
  }
  const std::vector<View> views = views_of(values);
  step({graph, contract_, views, Purpose::replay}, node);
}

Values fresh_inputs(const Program& program, const Contract& contract, const Values& run,
                    double scale) {
  const Graph& graph = program.graph_as_run();
  Case test{.graph = graph, .fill = {"normal"}, .seed = 0x5eed};
  for (Tensor& tensor : test.graph.tensors) tensor.fill = tensor.file = "";
  Values inputs = fill_inputs(test, contract, 0, graph, program.needs()).values;
  for (const TensorId id : graph.of_kind(TensorKind::input)) {
    const Tensor& tensor = graph.tensors[id];
    if (!is_wide_float(tensor.dtype) || !tensor.fill.empty() || tensor.count() == 1) {
      inputs[id] = run[id];
    } else if (scale != 1) {
      change_each(inputs[id]->view(), [scale](double x) { return scale * x; });
    }
  }
  return inputs;
}

bool passes(const Graph& graph, const Contract& contract, const Values& run) {
  return first_wrong(judge_outputs(graph, {contract}, run)) == nullptr;
}

}  // namespace ulpgate
