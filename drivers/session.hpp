#pragma once

#include <deque>
#include <functional>

#include "drivers/grammar/cases.hpp"
#include "harness/supervise/supervisor.hpp"

namespace ulpgate {

// Runs planned cases under a supervisor, and hands each result to the one who asked for it, in the
// order of the cases. Every member may throw Interrupt.
class Session {
 public:
  using Receiver = std::function<void(Result result)>;

  Session(WorkerOptions options, int jobs, std::function<void()> tick);

  // Throws InputError if the backend does not open.
  const BackendInfo& open(const std::string& backend) { return supervisor_.open(backend); }
  void submit(const PlannedCase& planned, Receiver receive);
  // Waits for every result.
  void drain() { supervisor_.drain(); }
  // As Supervisor::finish(). A later case starts a new worker.
  std::vector<std::string> finish() { return supervisor_.finish(); }

 private:
  std::deque<Receiver> receivers_;
  Supervisor supervisor_;
};

}  // namespace ulpgate
