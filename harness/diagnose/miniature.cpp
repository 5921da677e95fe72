#include "harness/diagnose/miniature.hpp"

#include <algorithm>

#include "harness/verdict/direct.hpp"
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

double wrong_share_of(const OutputResult& output) {
  return static_cast<double>(output.wrong) / static_cast<double>(output.count);
}

// A fault that is denser in the corner has a region, which only the whole can show. Errors that are
// far larger elsewhere come from a second fault.
bool stands_for(const OutputResult& corner, const OutputResult& whole) {
  constexpr double spread = 16;
  const bool is_as_far_off =
      spread * corner.limit_ratio >= whole.limit_ratio ||
      (is_finite(whole.limit_ratio) && spread * corner.max_abs >= whole.max_abs);
  return is_as_far_off && wrong_share_of(corner) < 2 * wrong_share_of(whole);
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
    Program& program, const Terms& terms, const Values& run, const OutputResult& wrong,
    const std::function<Explanation(Program& small, const Values& small_run)>& search) {
  std::optional<Graph> corner = choose_corner(program.graph(), wrong_share_of(wrong));
  if (!corner) return std::nullopt;
  Program small(program.backend(), std::move(*corner));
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
  const std::vector<OutputResult> outputs = judge_directly(graph, terms, values);
  const OutputResult* own = first_wrong(outputs);
  if (own == nullptr || !stands_for(*own, wrong)) return std::nullopt;
  return search(small, values);
}

}  // namespace ulpgate
