#pragma once

#include <span>

#include "harness/trial/trial.hpp"
#include "reference/hypothesis.hpp"

namespace ulpgate {

// Says what is wrong with a case: its symptom, the nodes to blame and the cause. It saves what the
// user needs to see for themselves. Each step adds to `result`.
class Explainer {
 public:
  Explainer(const Case& test, Program& program, const Terms& terms, const TrialOptions& options,
            Result& result)
      : test_(test), program_(program), terms_(terms), options_(options), result_(result) {}

  void explain_outputs(const Inputs& inputs, const Observation& seen);
  // For outputs that fail for a cause that is known already.
  void explain_outputs(const Cause& cause, const Observation& seen);
  // For the required property of this index, which `run` does not have.
  void explain_requirement(size_t index, const Values& run);
  // For each of the result's properties that `run` does not have.
  void explain_properties(const Values& run);
  // Marks the result as failed, and dumps `run`, which need not hold outputs.
  void fail(const Cause& cause, const Values& run);

 private:
  Cause symptom(const Observation& seen) const;
  std::optional<Cause> find_cause(const Inputs& inputs, const Observation& seen);
  std::vector<size_t> blame(const Values& all, const Observation& seen);
  void save_blamed(const Inputs& inputs, const Values& all, std::span<const size_t> nodes);

  const Case& test_;
  Program& program_;
  const Terms& terms_;
  const TrialOptions& options_;
  Result& result_;
};

}  // namespace ulpgate
