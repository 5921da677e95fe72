#include "harness/supervise/supervisor.hpp"

#include <omp.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "harness/report/status.hpp"
#include "harness/supervise/interrupt.hpp"

namespace ulpgate {
namespace {

// How far later cases may get ahead of one that is slow.
constexpr size_t max_pending = 4096;
constexpr size_t max_workers_per_lane = 16;

// A queue keeps a worker busy while its results are reported. Among several lanes it is short, so
// that no lane is left with a row of large cases while the others stand idle.
size_t queue_length(size_t lanes) { return lanes == 1 ? 64 : 2; }

size_t unanswered(const std::list<Worker>& lane) {
  return lane.empty() ? 0 : lane.front().unanswered();
}

}  // namespace

Supervisor::Supervisor(WorkerOptions options, int jobs, std::function<void(const Result&)> report,
                       std::function<void()> tick)
    : options_(std::move(options)),
      lanes_(jobs),
      report_(std::move(report)),
      tick_(std::move(tick)) {
  if (jobs > 1) options_.threads = std::max(1, omp_get_max_threads() / jobs);
}

const BackendInfo& Supervisor::open(const std::string& backend) {
  return worker_for(lanes_.front(), backend).wait_until_open();
}

void Supervisor::run(Caption caption, Job job) {
  Lane* lane = nullptr;
  while ((lane = lane_with_room(caption.backend)) == nullptr) wait();
  worker_for(*lane, caption.backend).send(first_ticket_ + pending_.size(), std::move(job));
  pending_.push_back({std::move(caption)});
  while (pending_.size() >= max_pending) wait();
}

void Supervisor::skip(Caption caption, std::string reason) {
  pending_.push_back({std::move(caption), skipped(std::move(reason))});
  report_finished();
  while (pending_.size() >= max_pending) wait();
}

void Supervisor::drain() {
  while (!pending_.empty()) wait();
}

std::vector<std::string> Supervisor::finish() {
  drain();
  for (Worker& worker : std::views::join(lanes_)) dismiss(worker);
  std::vector<std::string> faults;
  for (const auto& [backend, failure] : std::exchange(failures_to_close_, {})) {
    faults.push_back(backend + ": " + failure.detail);
  }
  return faults;
}

void Supervisor::dismiss(Worker& worker) {
  if (std::optional<Result> failure = worker.dismiss())
    failures_to_close_.try_emplace(worker.backend(), std::move(*failure));
}

// Every earlier case has its result, so the backend's workers are idle.
void Supervisor::close_after(const std::string& backend, Result& last) {
  for (Worker& worker : std::views::join(lanes_)) {
    if (worker.backend() == backend) dismiss(worker);
  }
  const auto failure = failures_to_close_.extract(backend);
  if (failure.empty()) return;
  const std::string before = is_failure(last.status) ? "; before that, " + last.detail : "";
  last.status = Status::failed;
  last.cause = failure.mapped().cause;
  last.detail = failure.mapped().detail + before;
}

Worker& Supervisor::worker_for(Lane& lane, const std::string& backend) {
  if (const auto found = std::ranges::find(lane, backend, &Worker::backend); found != lane.end()) {
    lane.splice(lane.begin(), lane, found);
    return lane.front();
  }
  if (lane.size() == max_workers_per_lane) {
    dismiss(lane.back());
    lane.pop_back();
  }
  return lane.emplace_front(backend, options_);
}

Supervisor::Lane* Supervisor::lane_with_room(const std::string& backend) {
  Lane* best = nullptr;
  for (Lane& lane : lanes_) {
    const size_t queued = unanswered(lane);
    const bool has_room =
        queued == 0 || (lane.front().backend() == backend && queued < queue_length(lanes_.size()));
    if (has_room && (best == nullptr || queued < unanswered(*best))) best = &lane;
  }
  return best;
}

void Supervisor::wait() {
  std::vector<pollfd> requests;
  for (Lane& lane : lanes_) {
    if (unanswered(lane) > 0) requests.push_back(lane.front().poll_request());
  }
  poll(requests.data(), requests.size(), tick_milliseconds);
  Interrupt::throw_if_noted();
  for (Lane& lane : lanes_) {
    if (unanswered(lane) == 0) continue;
    lane.front().collect([this](size_t ticket, Result result) {
      pending_[ticket - first_ticket_].result = std::move(result);
    });
  }
  report_finished();
}

void Supervisor::report_finished() {
  for (; !pending_.empty() && pending_.front().result; ++first_ticket_) {
    if (Pending& next = pending_.front(); next.caption.is_backends_last)
      close_after(next.caption.backend, *next.result);
    auto [caption, result] = std::move(pending_.front());
    pending_.pop_front();
    result->backend = std::move(caption.backend);
    result->repro = std::move(caption.repro);
    if (!result->blamed_case.empty()) {
      result->blamed_repro = caption.repro_of_file(result->blamed_case, false);
    }
    if (!result->dumped.empty()) {
      result->dumped_repro = caption.repro_of_file(result->dumped + "/case.json", true);
    }
    report_(*result);
  }
  if (Clock::now() - last_tick_ >= std::chrono::milliseconds(tick_milliseconds)) {
    last_tick_ = Clock::now();
    tick_();
  }
  Interrupt::throw_if_noted();
}

}  // namespace ulpgate
