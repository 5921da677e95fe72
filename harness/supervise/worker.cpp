#include "harness/supervise/worker.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "harness/contract_change.hpp"
#include "harness/report/result_json.hpp"
#include "harness/supervise/interrupt.hpp"

namespace ulpgate {
namespace {

// A backend that has reported an error may be too broken to close.
constexpr std::chrono::seconds time_to_retire{10};
constexpr int milliseconds_for_a_signal = 500;
// Hundreds of times what ulpgate's own work on an element takes.
constexpr std::chrono::duration<double> time_per_cost{5e-6};

Result failed(const char* cause, std::string detail) {
  return {.status = Status::failed, .cause = cause, .detail = std::move(detail)};
}

}  // namespace

Worker::Worker(std::string backend, WorkerOptions options)
    : backend_(std::move(backend)), options_(std::move(options)) {}

void Worker::start() {
  process_.emplace(backend_, options_);
  is_open_ = false;
  is_retiring_ = false;
  provisional_.reset();
  for (const auto& [ticket, job] : jobs_) process_->channel().send(job_message(job));
}

void Worker::replace_process() {
  process_.reset();
  if (!jobs_.empty()) start();
}

const BackendInfo& Worker::wait_until_open() {
  if (!process_) start();
  while (!is_open_) {
    pollfd request = poll_request();
    poll(&request, 1, tick_milliseconds);
    Interrupt::throw_if_noted();
    collect({});
  }
  return info_;
}

void Worker::send(size_t ticket, Job job) {
  if (!process_) start();
  process_->channel().send(job_message(job));
  if (jobs_.empty()) job_started_ = Clock::now();
  jobs_.emplace_back(ticket, std::move(job));
}

pollfd Worker::poll_request() {
  const Channel& channel = process_->channel();
  return {channel.socket(), static_cast<short>(channel.has_unsent() ? POLLIN | POLLOUT : POLLIN)};
}

void Worker::collect(const Finished& finished) {
  process_->channel().send_unsent();
  const size_t answers = take_answers(finished);
  if (is_retiring_) {
    process_->dismiss(time_to_retire);
    return replace_process();
  }
  if (answers > 0) return;
  const bool has_died = process_->channel().has_ended() || process_->has_exited();
  if (!has_died && !is_overdue()) return;

  const std::string ending = process_->stop();
  // A scheduler ends a job by signalling all its processes, and that is no fault of the case.
  if (ending.starts_with("SIGTERM") || ending.starts_with("SIGINT") ||
      ending.starts_with("SIGHUP")) {
    poll(nullptr, 0, milliseconds_for_a_signal);
  }
  Interrupt::throw_if_noted();
  // If an answer came at the last moment, the next job is not to blame for the time-out.
  const bool has_moved_on = take_answers(finished) > 0 && (!has_died || is_retiring_);
  if (!is_open_) {
    throw InputError("backend {} did not open: {}", backend_,
                     has_died ? "it ended with " + ending
                              : fmt::format("it took more than {} s (--timeout)",
                                            options_.start_timeout.count()));
  }
  if (!has_moved_on && !jobs_.empty()) {
    Result result = failure(!has_died, ending);
    if (process_->activity().stage == Activity::Stage::releasing) {
      result.detail = "as its plan was released, " + result.detail;
    } else if (provisional_) {
      provisional_->detail += (provisional_->detail.empty() ? "" : "; ") +
                              ("the search for a cause was cut short: " + result.detail);
      provisional_->backend = info_.name;
      result = *provisional_;
    }
    answer(std::move(result), finished);
  }
  replace_process();
}

std::optional<Result> Worker::dismiss() {
  if (!process_) return std::nullopt;
  const bool is_in_time = process_->dismiss(options_.start_timeout);
  const bool has_closed = process_->activity().stage == Activity::Stage::closed;
  const std::string ending = process_->stop();
  process_.reset();
  if (has_closed) return std::nullopt;
  if (is_in_time)
    return failed(crash_cause, "as it was closed, the backend ended the process with " + ending);
  return failed(timeout_cause, fmt::format("the backend did not close within {} s (--timeout)",
                                           options_.start_timeout.count()));
}

size_t Worker::take_answers(const Finished& finished) {
  size_t count = 0;
  while (const std::optional<Message> message = process_->channel().receive()) {
    if (is_open_ && message->back() == provisional_mark) {
      provisional_ = result_from_json(message->front());
      continue;
    }
    ++count;
    job_started_ = Clock::now();
    if (is_open_) {
      is_retiring_ = message->back() == retiring_mark;
      answer(result_from_json(message->front()), finished);
    } else {
      info_ = read_opening(*message);
      is_open_ = true;
    }
  }
  return count;
}

void Worker::answer(Result result, const Finished& finished) {
  result.version = info_.version;
  result.simulated = info_.simulated;
  const size_t ticket = jobs_.at(0).first;
  if (result.status != Status::skipped) {
    Contract contract = info_.contract;
    contract.apply(jobs_.front().second.contract);
    result.contract = contract_text(contract);
  }
  jobs_.pop_front();
  provisional_.reset();
  finished(ticket, std::move(result));
}

bool Worker::is_overdue() const {
  const Clock::time_point now = Clock::now();
  if (!is_open_)
    return options_.start_timeout.count() > 0 && now - process_->started() > options_.start_timeout;
  if (options_.timeout.count() == 0) return false;
  if (options_.case_timeout.count() > 0 && now - job_started_ > options_.case_timeout) return true;
  const Clock::time_point since = process_->activity().in_backend_since;
  if (since != Activity::outside) return now - since > options_.timeout;
  const Clock::time_point left = process_->activity().left_backend_at;
  return now - std::max(job_started_, left) > time_allowed_outside();
}

std::chrono::duration<double> Worker::time_allowed_outside() const {
  const double cost = jobs_.empty() ? 0 : jobs_.front().second.cost;
  return options_.patience + options_.timeout + cost * time_per_cost;
}

Result Worker::failure(bool timed_out, const std::string& ending) const {
  const Activity& activity = process_->activity();
  const Clock::time_point since = activity.in_backend_since;
  const bool is_outside = since == Activity::outside;
  if (timed_out && (is_outside || Clock::now() - since <= options_.timeout)) {
    return failed(
        own_error_cause,
        fmt::format("the case did not end within {:.0f} s, though no call into the backend "
                    "timed out; the backend may have corrupted ulpgate's memory",
                    std::chrono::duration<double>(Clock::now() - job_started_).count()));
  }
  if (timed_out) {
    return failed(timeout_cause, fmt::format("the backend did not return within {} s (--timeout)",
                                             options_.timeout.count()));
  }
  if (is_outside) {
    return failed(own_error_cause,
                  fmt::format("the worker ended with {} outside the backend: ulpgate's own error, "
                              "unless the backend had corrupted its memory",
                              ending));
  }
  if (activity.guard_hit[0] != '\0') {
    return failed(out_of_bounds_cause, fmt::format("the kernel read or wrote {}: {}",
                                                   activity.guard_hit.data(), ending));
  }
  return failed(crash_cause, "the backend ended the process with " + ending);
}

}  // namespace ulpgate
