// A graph file, in ulpgate's format or in oneDNN's.

#include <stdexcept>

#include "drivers/grammar/cases.hpp"
#include "harness/files/graph_file.hpp"
#include "tests/fuzz/target.hpp"

namespace ulpgate::fuzz {

void run_target(std::string_view input) {
  const std::vector<std::string> words{"--mode=L", "--graph",
                                       "--case=" + scratch_file("input.json", input)};
  const Graph graph = case_from_words(words).graph;
  const std::string saved = scratch_file("saved.json", "");
  save_graph_file(saved, graph);
  try {
    require(load_graph_file(saved).nodes == graph.nodes, "a saved graph has the same nodes");
  } catch (const std::runtime_error& error) {
    require(false, std::string("a saved graph loads: ") + error.what());
  }
}

}  // namespace ulpgate::fuzz
