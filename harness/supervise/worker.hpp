#pragma once

#include <poll.h>

#include <deque>
#include <functional>
#include <optional>
#include <string>

#include "harness/result.hpp"
#include "harness/supervise/process.hpp"

namespace ulpgate {

// Runs jobs on one backend, in order. A crash, a hang or a backend's error costs the job that was
// running: a new process takes over the others.
class Worker {
 public:
  using Finished = std::function<void(size_t ticket, Result result)>;

  Worker(std::string backend, WorkerOptions options);

  const std::string& backend() const { return backend_; }
  size_t unanswered() const { return jobs_.size(); }

  // Throws InputError if the backend does not open.
  const BackendInfo& wait_until_open();
  void send(size_t ticket, Job job);
  // What to wait for before collect(), while there are unanswered jobs.
  pollfd poll_request();
  // Never waits. Throws InputError if the backend does not open.
  void collect(const Finished& finished);
  // Closes the backend. Returns a failure if that crashes or hangs. Throws Interrupt.
  std::optional<Result> dismiss();

 private:
  void start();
  void replace_process();
  size_t take_answers(const Finished& finished);
  void answer(Result result, const Finished& finished);
  bool is_overdue() const;
  std::chrono::duration<double> time_allowed_outside() const;
  Result failure(bool timed_out, const std::string& ending) const;

  std::string backend_;
  WorkerOptions options_;
  std::optional<WorkerProcess> process_;
  bool is_open_ = false;
  bool is_retiring_ = false;
  BackendInfo info_;
  Clock::time_point job_started_;      // No earlier than the first job's real start
  std::optional<Result> provisional_;  // Of the first job
  std::deque<std::pair<size_t, Job>> jobs_;
};

}  // namespace ulpgate
