#pragma once

#include <optional>

#include "drivers/grammar/words.hpp"
#include "drivers/session.hpp"

namespace ulpgate {

// Reduces failures, in workers of its own. Every member may throw Interrupt.
class Shrinker {
 public:
  Shrinker(WorkerOptions options, std::function<void()> tick);

  // The result of the simplest case found that fails for the same cause: no single step from it
  // does, unless the search ran out of tries. That may be `failure` itself.
  Result shrink(const Result& failure) { return descend(failure, Process::shared); }

  // Makes a repro of what shrink() gave for `failure`: a case that also fails as the first one of a
  // new process. There may be none, if the kernel keeps state or is not deterministic.
  std::optional<Result> confirm(const Result& smallest, const Result& failure);

  void finish() { session_.finish(); }

 private:
  enum class Process : uint8_t { shared, fresh };

  Result descend(Result best, Process process);
  std::optional<Result> run_if_failing(const Words& words, const std::string& cause,
                                       Process process);

  Session session_;
};

}  // namespace ulpgate
