#include "harness/diagnose/miniature.hpp"

#include <algorithm>

#include "reference/axis_trace.hpp"

namespace ulpgate {
namespace {

constexpr int64_t large_elements = 1 << 20;
// As many as a search of the whole would look at.
constexpr double enough_wrong = 32;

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

// The smallest that should hold enough wrong elements, if that saves work.
std::optional<Graph> choose_corner(const Graph& whole, double wrong_share) {
  const int64_t elements = whole.element_total();
  if (elements <= large_elements) return std::nullopt;
  for (const int64_t slices : {64, 8, 256}) {
    Graph corner = cropped_graph(whole, slices);
    const auto results = static_cast<double>(corner.result().count());
    const bool is_enough = wrong_share > 0.5 || wrong_share * results >= enough_wrong;
    if (is_enough && corner.element_total() <= elements / (slices == 64 ? 16 : 4)) return corner;
  }
  return std::nullopt;
}

}  // namespace

Explanation search_miniature(
    Program& program, const Terms& terms, const Values& run, double wrong_share,
    const std::function<Explanation(Program& small, const Values& small_run)>& search) {
  std::optional<Graph> corner = choose_corner(program.graph(), wrong_share);
  if (!corner) return std::nullopt;
  Program small(program.plugin(), std::move(*corner));
  const Graph& graph = small.graph();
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
  // A fault that is denser here than in the whole has a region, which only the whole can show.
  const OutputEvidence& wrong = evidence.first_wrong();
  const auto count = static_cast<double>(graph.tensors[wrong.tensor].count());
  if (static_cast<double>(wrong.wrong_count) >= 2 * wrong_share * count) return std::nullopt;
  return search(small, values);
}

}  // namespace ulpgate
