#include "harness/trial/blame.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "core/error.hpp"

namespace ulpgate {
namespace {

using Nodes = std::vector<size_t>;

// Dropping nodes one at a time takes a run for each, so it waits until the part is this small.
constexpr size_t few_nodes = 24;

class Narrower {
 public:
  Narrower(Program& program, Terms terms, const Values& values, std::optional<size_t> suspect)
      : program_(program), terms_(std::move(terms)), values_(values), suspect_(suspect) {
    failing.resize(program.graph().nodes.size());
    std::iota(failing.begin(), failing.end(), 0);
  }

  // Cuts as many nodes from one end as leave a failure, by bisection.
  void trim(bool from_front) {
    for (size_t step = std::bit_floor(failing.size()); step > 0; step /= 2) {
      if (step >= failing.size()) continue;
      const auto first = failing.begin() + static_cast<ptrdiff_t>(from_front ? step : 0);
      adopt_if_failing({first, first + static_cast<ptrdiff_t>(failing.size() - step)});
    }
  }

  // Returns whether any node was dropped.
  bool drop_singly() {
    const size_t before = failing.size();
    for (size_t i = failing.size(); i-- > 0 && failing.size() > 1 && failing.size() <= few_nodes;) {
      Nodes fewer = failing;
      fewer.erase(fewer.begin() + static_cast<ptrdiff_t>(i));
      adopt_if_failing(fewer);
    }
    return failing.size() < before;
  }

  Nodes failing;

 private:
  void adopt_if_failing(const Nodes& nodes) {
    if (suspect_ && !std::ranges::binary_search(nodes, *suspect_)) return;
    const Part part(program_.graph(), nodes);
    try {
      Program program(program_.backend(), part.graph);
      const Observation seen = observe(program, terms_, part.inputs_from(values_), false);
      if (first_wrong(seen.outputs) != nullptr) failing = nodes;
    } catch (const Unsupported&) {
      // A part that the backend cannot run says nothing.
    }
  }

  Program& program_;
  Terms terms_;
  const Values& values_;
  std::optional<size_t> suspect_;
};

}  // namespace

std::vector<size_t> narrow_failure(Program& program, const Terms& terms, const Values& values,
                                   std::optional<size_t> suspect) {
  Narrower narrower(program, terms, values, suspect);
  narrower.trim(false);
  narrower.trim(true);
  // Dropping a node can free one that was tried before it.
  while (narrower.drop_singly()) {
  }
  return narrower.failing;
}

}  // namespace ulpgate
