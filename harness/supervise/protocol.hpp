#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <span>
#include <string>
#include <vector>

#include "harness/case.hpp"
#include "harness/files/tensor_format.hpp"
#include "harness/result.hpp"
#include "harness/run/plugin.hpp"
#include "harness/run_causes.hpp"
#include "harness/supervise/channel.hpp"

// What the supervisor and a worker share. A worker first says how opening its backend went, then
// answers each job with a result in JSON, and perhaps one of the two marks below.
namespace ulpgate {

// The result stands only if the worker dies while it seeks the cause.
constexpr const char* provisional_mark = "provisional";
// The backend has reported an error and may be broken for good, as a GPU's context is, so the
// worker takes no further job.
constexpr const char* retiring_mark = "retiring";

using Clock = std::chrono::steady_clock;

// The worker rebuilds each case from the words of its repro, so every repro is known to replay.
struct Job {
  std::vector<std::string> words;
  bool may_constrain_nothing = false;
  // The rest stays with the supervisor.
  float cost = 0;     // What estimated_cost() gives
  Settings contract;  // What --contract changes
};

struct WorkerOptions {
  Case (*make_case)(std::span<const std::string> words) = nullptr;
  std::string repro_directory = "ulpgate-repro";
  int threads = 0;                           // 0 leaves OpenMP's default
  std::chrono::duration<double> timeout{0};  // For one call into the backend; 0 for none
  // For a whole case, in which a backend that has corrupted memory can make ulpgate itself hang.
  std::chrono::duration<double> case_timeout{0};
  // If set, a job is no case, but words for this.
  Result (*inspect)(Backend& backend, std::span<const std::string> words) = nullptr;
  DumpOptions dump;
  // A stretch outside the backend may take this, the time-out, and a time that grows with the cost.
  std::chrono::duration<double> patience{10};
  bool seeks_causes = true;  // As in RunOptions
  // For opening the backend, and for closing it; 0 for none.
  std::chrono::duration<double> start_timeout{300};
};

// Lies in shared memory, so that it can be read when the worker hangs or is dead.
struct Activity {
  enum class Stage : uint8_t { running, releasing, closed };

  static constexpr Clock::time_point outside{};
  std::atomic<Stage> stage = Stage::running;
  std::atomic<Clock::time_point> in_backend_since = outside;
  std::atomic<Clock::time_point> left_backend_at;
  std::array<char, 256> guard_hit{};  // What describe_guard_hit() said
};

Message job_message(const Job& job);
Job read_job(Message message);

Message opened_message(const BackendInfo& info);
Message refusal_message(const std::string& reason);
// Throws InputError for a refusal.
BackendInfo read_opening(const Message& message);

}  // namespace ulpgate
