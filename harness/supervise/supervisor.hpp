#pragma once

#include <deque>
#include <functional>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/result.hpp"
#include "harness/supervise/worker.hpp"

namespace ulpgate {

// What the caller knows about a case, and its worker does not.
struct Caption {
  std::string backend;
  std::string repro;
  // The repro of a graph file that holds a part of the case, or all of it.
  std::function<std::string(const std::string& path, bool is_whole)> repro_of_file;
  // The backend is closed after this case, which fails if that goes wrong.
  bool is_backends_last = false;
};

// Hands cases to workers, and their results back in the order of the cases. Its own process loads
// no backend and starts no thread, which is what makes forking safe.
class Supervisor {
 public:
  // At most `jobs` cases run at once, and they share the cores. `tick` is called a few times a
  // second while cases run. Every member may throw Interrupt.
  Supervisor(WorkerOptions options, int jobs, std::function<void(const Result&)> report,
             std::function<void()> tick);

  // Starts the backend's worker. Throws InputError if the backend does not open.
  const BackendInfo& open(const std::string& backend);
  // These two return once there is room for another case.
  void run(Caption caption, Job job);
  void skip(Caption caption, std::string reason);
  // Waits for every result.
  void drain();
  // The same, and ends the workers. Returns what went wrong as a backend closed, if no case has
  // answered for it.
  std::vector<std::string> finish();

 private:
  // Runs one case at a time. Only its first worker, the latest to be used, has jobs.
  using Lane = std::list<Worker>;

  struct Pending {
    Caption caption;
    std::optional<Result> result;
  };

  Worker& worker_for(Lane& lane, const std::string& backend);
  Lane* lane_with_room(const std::string& backend);
  void dismiss(Worker& worker);
  void close_after(const std::string& backend, Result& last);
  void wait();
  void report_finished();

  WorkerOptions options_;
  std::vector<Lane> lanes_;
  std::function<void(const Result&)> report_;
  std::function<void()> tick_;
  Clock::time_point last_tick_ = Clock::now();
  std::map<std::string, Result> failures_to_close_;  // By backend
  std::deque<Pending> pending_;
  size_t first_ticket_ = 0;  // Of pending_.front()
};

}  // namespace ulpgate
