#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "harness/diagnose/evidence.hpp"
#include "harness/run/observe.hpp"
#include "reference/op.hpp"

namespace ulpgate {

// One run of a kernel, with what it got wrong. Its graph has direct limits: one node, or a fused
// part.
class Suspect {
 public:
  // `run` holds the inputs and the outputs. For `exact`, see gather_evidence.
  Suspect(Program& kernel, Terms held_to, Values run, const std::optional<std::string>& exact = {});
  Suspect(const Suspect&) = delete;
  Suspect& operator=(const Suspect&) = delete;

  // Whether the same outputs would be right on other inputs, or under another contract.
  bool fits(const Values& other) const;
  bool fits(const Contract& other) const;
  // The same for a graph that differs in its inputs. Inputs on which little is owed do not count.
  bool fits_closely(const Graph& other, const Values& its_values) const;
  // Whether the kernel is right on other inputs.
  bool passes_on(const Values& inputs) const;

  // A few elements of a crafted fill fit many faults by chance, so a fault must also account for
  // this many runs on random inputs.
  int64_t fresh_draws() const;
  const Suspect& fresh(int64_t draw) const;
  // For a search that can do without one, as it must in an export.
  bool has_fresh_run() const { return fresh_draws() > 0 && program.runs_on_demand(); }

  // A copy of a tensor, in its own layout.
  std::shared_ptr<TensorData> copy_of(TensorId id, const View& from) const;
  // `values`, with `change` applied to each element of a copy of each float input, or of only that
  // input, of any type. Nothing if no element changes.
  std::optional<Values> with_inputs(const std::function<double(double)>& change,
                                    std::optional<TensorId> only = {}) const;

  Program& program;
  const Graph& graph;  // As it ran. A further program starts from program.graph()
  const Node& node;    // The head
  const Terms terms;
  Values values;  // With the head's operands and results
  const Evidence evidence;
  const std::vector<View> views;
  const Context context;
  const bool is_held_to_exact;
  const std::optional<SumRig> rig;

 private:
  mutable std::vector<std::unique_ptr<Suspect>> fresh_;
};

// Applies `change` to each element, from several threads. Returns whether any changed.
bool change_each(const View& view, const std::function<double(double)>& change);

// Each of these names the cause of a suspect's failure, if it is one that they know and it accounts
// for the wrong elements.
using Explanation = std::optional<Cause>;

// contents.cpp
Explanation old_contents(const Suspect& suspect);
Explanation in_place(const Suspect& suspect);
// precision.cpp
Explanation narrow_arithmetic(const Suspect& suspect);
Explanation missing_promotion(const Suspect& suspect);
Explanation long_chain(const Suspect& suspect);
Explanation inaccurate_function(const Suspect& suspect);
// claims.cpp
Explanation known_fault(const Suspect& suspect);
Explanation stray_miscount(const Suspect& suspect);
Explanation constant_error(const Suspect& suspect);
// addressing.cpp
Explanation ignored_layout(const Suspect& suspect);
Explanation misplaced_elements(const Suspect& suspect);
Explanation wrapped_offsets(const Suspect& suspect);
// misreadings.cpp
Explanation misread_input(const Suspect& suspect);
// inputs.cpp
Explanation flushed_subnormals(const Suspect& suspect);
Explanation huge_inputs(const Suspect& suspect);
Explanation special_inputs(const Suspect& suspect);
Explanation ignored_input(const Suspect& suspect);
Explanation varies_by_run(const Suspect& suspect);

}  // namespace ulpgate
