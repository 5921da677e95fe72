#pragma once

#include <optional>
#include <vector>

#include "harness/fill/fill.hpp"
#include "harness/run/observe.hpp"
#include "reference/hypothesis.hpp"

namespace ulpgate {

// The repeat test: an output depends on the inputs of its call, and on nothing else. From one call
// to the next one input changes, in place, first wholly and then in part. So whatever a
// cache is keyed on, some call keeps the key and changes the result. The last call has the same
// values at addresses that are aligned no more than their type needs.
class CallSequence {
 public:
  CallSequence(const Case& test, const Contract& contract, Program& program);

  const Inputs& inputs() const { return inputs_; }
  // Takes the outputs of this call, and says whether the reference must see them. In a large case
  // it is spared those that only lead on to a later call.
  bool must_judge(const Values& run);
  // For a call that has failed, if it is the earlier calls that made it do so.
  std::optional<Cause> explain_failure(const Terms& terms);
  // Prepares the next call. Returns whether there is one.
  bool advance();

 private:
  enum class Change : uint8_t { first, whole, stretch, pair, address };
  struct Call {
    Change change;
    TensorId input = 0;
  };

  Values moved_inputs(MemoryNeeds needs) const;

  const Graph& graph_;
  Program& program_;
  Case base_;  // With the fill that gives the values
  Filler next_values_;
  Inputs inputs_;
  std::vector<Call> calls_;
  size_t current_ = 0;
  uint64_t last_outputs_ = 0;  // Their digest
  bool is_same_as_before_ = false;
};

}  // namespace ulpgate
