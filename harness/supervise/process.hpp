#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>

#include "harness/supervise/protocol.hpp"

namespace ulpgate {

// How often time-outs are checked.
constexpr int tick_milliseconds = 50;

// A forked worker, as the supervisor sees it. It is killed with its process group when this ends.
class WorkerProcess {
 public:
  WorkerProcess(const std::string& backend, const WorkerOptions& options);
  ~WorkerProcess();
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;

  Channel& channel() { return *channel_; }
  const Activity& activity() const { return *activity_; }
  Clock::time_point started() const { return started_; }

  // The channel alone cannot tell, where a child of the worker still holds its other end.
  bool has_exited() const;
  // Kills what is left of it, and says how it ended, as in "SIGSEGV (Segmentation fault)".
  std::string stop();
  // Asks it to close its backend, and returns whether it was done or dead within `limit`, which is
  // 0 for none. Throws Interrupt.
  bool dismiss(std::chrono::duration<double> limit);

 private:
  std::shared_ptr<Activity> activity_;
  std::optional<Channel> channel_;
  Clock::time_point started_ = Clock::now();
  pid_t pid_ = 0;  // 0 once stopped
};

}  // namespace ulpgate
