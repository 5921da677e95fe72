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

// A part that the backend cannot run says nothing.
bool fails_alone(Program& program, const Terms& terms, const Values& values, const Nodes& nodes) {
  const Part part(program.graph(), nodes);
  try {
    Program alone(program.backend(), part.graph);
    return first_wrong(observe(alone, terms, part.inputs_from(values), false).outputs) != nullptr;
  } catch (const Unsupported&) {
    return false;
  } catch (const KernelError&) {
    return false;
  }
}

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
    if (fails_alone(program_, terms_, values_, nodes)) failing = nodes;
  }

  Program& program_;
  Terms terms_;
  const Values& values_;
  std::optional<size_t> suspect_;
};

Nodes narrow(Narrower narrower) {
  narrower.trim(false);
  narrower.trim(true);
  // Dropping a node can free one that was tried before it.
  while (narrower.drop_singly()) {
  }
  return narrower.failing;
}

}  // namespace

// Each step of the search that fails would take all replays, so only its outcome gets them.
std::vector<size_t> narrow_failure(Program& program, const Terms& terms, const Values& values,
                                   std::optional<size_t> suspect) {
  Terms hasty = terms;
  hasty.is_hasty = true;
  const Nodes nodes = narrow({program, hasty, values, suspect});
  const bool holds =
      nodes.size() == program.graph().nodes.size() || fails_alone(program, terms, values, nodes);
  return holds ? nodes : narrow({program, terms, values, suspect});
}

}  // namespace ulpgate
