#include "harness/diagnose/miniature.hpp"

#include <algorithm>

#include "reference/axis_trace.hpp"

namespace ulpgate {
namespace {

constexpr int64_t large_elements = 1 << 20;

View corner_of(View view, const Dims& dims) {
  view.dims = dims;
  return view;
}

bool is_mirrored(const OutputEvidence& output, const View& corner) {
  return std::ranges::all_of(output.wrong, [&](const Sample& sample) {
    const double other = corner.get(sample.index);
    const double slack = sample.bound + sample.leeway * std::abs(sample.got - sample.want);
    return is_same(other, sample.got) ||
           (is_finite(slack) && std::abs(other - sample.got) <= slack);
  });
}

}  // namespace

Explanation search_miniature(
    Program& program, const Terms& terms, const Values& run,
    const std::function<Explanation(Program& small, const Values& small_run)>& search) {
  const int64_t elements = program.graph().element_total();
  if (elements <= large_elements) return std::nullopt;
  Graph graph = cropped_graph(program.graph(), 64);
  if (graph.element_total() > elements / 16) graph = cropped_graph(graph, 8);
  if (graph.element_total() > elements / 4) return std::nullopt;

  Program small(program.plugin(), graph);
  Values values(run.size());
  for (const TensorId id : graph.of_kind(TensorKind::input)) {
    values[id] = std::make_shared<TensorData>(graph.tensors[id], small.needs());
    copy(corner_of(run[id]->view(), graph.tensors[id].dims), values[id]->view());
  }
  values = small.run(values);
  const Evidence evidence = gather_evidence(graph, terms, values, std::nullopt);
  const auto mirrors = [&](const OutputEvidence& output) {
    const TensorId id = output.tensor;
    return is_mirrored(output, corner_of(run[id]->view(), graph.tensors[id].dims));
  };
  if (evidence.wrong_count() == 0 || !std::ranges::all_of(evidence.outputs, mirrors))
    return std::nullopt;
  return search(small, values);
}

}  // namespace ulpgate
