#include "harness/run/saved_case.hpp"

#include "harness/files/graph_file.hpp"
#include "harness/run/reference_run.hpp"

namespace ulpgate {
namespace {

std::vector<NamedView> named_views(const Graph& graph, TensorKind kind, const Values& values) {
  std::vector<NamedView> views;
  for (const TensorId id : graph.of_kind(kind)) {
    if (values[id]) views.push_back({graph.tensors[id].name, values[id]->view()});
  }
  return views;
}

}  // namespace

std::string save_case(const std::filesystem::path& folder, TensorFormat format, Graph graph,
                      const Values& inputs) {
  const std::vector<std::string> sources =
      save_tensors(folder / "inputs", format, named_views(graph, TensorKind::input, inputs));
  auto source = sources.begin();
  for (const TensorId id : graph.of_kind(TensorKind::input)) graph.tensors[id].file = *source++;
  std::string path = folder / "case.json";
  save_graph_file(path, graph);
  return path;
}

void dump_case(const std::filesystem::path& folder, TensorFormat format, Graph graph,
               const Terms& terms, const Values& run) {
  // An earlier dump's outputs must not pass for this one's.
  std::error_code ignored;
  std::filesystem::remove_all(folder, ignored);
  if (const auto outputs = named_views(graph, TensorKind::output, run); !outputs.empty()) {
    save_tensors(folder / "outputs", format, outputs);
  }
  const Values expected = run_reference(graph, terms.contract, run, Floats::in_fp64);
  save_tensors(folder / "expected", format, named_views(graph, TensorKind::output, expected));
  save_case(folder, format, std::move(graph), run);
}

}  // namespace ulpgate
