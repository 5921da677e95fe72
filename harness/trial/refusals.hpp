#pragma once

#include <optional>
#include <string>

#include "harness/case.hpp"
#include "harness/result.hpp"
#include "harness/run/program.hpp"

namespace ulpgate {

// A backend may decline a problem, but not its data, or a kernel could pass by declining the fills
// that it gets wrong. Many backends decline only when they run, so other data must tell the two
// apart.
class RefusalCheck {
 public:
  // For a case whose program ran without a refusal.
  void note_run(const Case& test, const Program& program);
  // A failure, if the backend runs more of the case's graph on other data.
  std::optional<Result> check(const Case& test, Backend& backend, const Refusal& refusal);

 private:
  void turn_to(const Graph& graph);
  void try_fills(Case test, Backend& backend, Uptake to_beat);
  void note_uptake(const Program& program);

  // The fills of a problem come in a row, so only the latest graph is remembered.
  uint64_t graph_ = 0;
  bool has_tried_fills_ = false;
  Uptake best_ = Uptake::nothing;
};

}  // namespace ulpgate
