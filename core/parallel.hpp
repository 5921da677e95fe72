#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

namespace ulpgate {

// The threads of parallel_for. It is kept apart from OpenMP's own setting, which a backend in the
// same process may change.
int thread_count();
void set_thread_count(int threads);

// From 0 to thread_count() - 1.
int thread_index();

// Runs task(0) to task(count - 1) in any order; inside another parallel_for, on the calling thread.
// A task must not throw.
void parallel_for(int64_t count, const std::function<void(int64_t)>& task);

// Covers 0 to count - 1 with task(first, end), in ranges that are worth a thread if each item has
// so many elements.
void parallel_ranges(int64_t count, int64_t elements_per_item,
                     const std::function<void(int64_t, int64_t)>& task);

// Covers 0 to count - 1 with task(first, length), in pieces of at most `piece`, and shares them
// among threads where that pays.
void parallel_pieces(int64_t count, int64_t piece,
                     const std::function<void(int64_t, int64_t)>& task);

// Abandons work whose outcome is already known. From request() until this ends, the loops of the
// thread that made it start no task, so whatever they compute meanwhile must be thrown away.
class EarlyExit {
 public:
  EarlyExit();
  ~EarlyExit();
  EarlyExit(const EarlyExit&) = delete;
  EarlyExit& operator=(const EarlyExit&) = delete;

  // From any thread.
  void request() { is_requested_ = true; }
  bool is_requested() const { return is_requested_; }

 private:
  const EarlyExit* outer_;
  std::atomic<bool> is_requested_ = false;
};

// Fewer elements than this cost less than waking a thread.
constexpr int64_t elements_per_task = 1 << 14;

}  // namespace ulpgate
