#include "core/parallel.hpp"

#include <omp.h>

#include <algorithm>
#include <cfenv>
#include <utility>

#include "core/dims.hpp"

namespace ulpgate {
namespace {

int& threads_setting() {
  static int threads = omp_get_max_threads();
  return threads;
}

thread_local const EarlyExit* innermost_exit = nullptr;

}  // namespace

int thread_count() { return threads_setting(); }
void set_thread_count(int threads) { threads_setting() = threads; }
int thread_index() { return omp_get_thread_num(); }

EarlyExit::EarlyExit() : outer_(std::exchange(innermost_exit, this)) {}
EarlyExit::~EarlyExit() { innermost_exit = outer_; }

void parallel_for(int64_t count, const std::function<void(int64_t)>& task) {
  const auto is_abandoned = [exit = innermost_exit] {
    return exit != nullptr && exit->is_requested();
  };
  if (count <= 1 || thread_count() == 1 || omp_in_parallel() != 0) {
    for (int64_t index = 0; index < count && !is_abandoned(); ++index) task(index);
    return;
  }
  // Long runs keep each thread on its own pages; several per thread balance the load.
  const int64_t run = std::max<int64_t>(count / (int64_t{8} * thread_count()), 1);
#pragma omp parallel num_threads(thread_count())
  {
    // A backend shares these threads, and may have left them flushing subnormals.
    std::fesetenv(FE_DFL_ENV);
#pragma omp for schedule(dynamic, run) nowait
    for (int64_t index = 0; index < count; ++index) {
      if (!is_abandoned()) task(index);
    }
  }
}

void parallel_ranges(int64_t count, int64_t elements_per_item,
                     const std::function<void(int64_t, int64_t)>& task) {
  const int64_t per_task = ceil_div(elements_per_task, elements_per_item);
  parallel_for(ceil_div(count, per_task), [&](int64_t index) {
    task(index * per_task, std::min(count, (index + 1) * per_task));
  });
}

void parallel_pieces(int64_t count, int64_t piece,
                     const std::function<void(int64_t, int64_t)>& task) {
  parallel_ranges(ceil_div(count, piece), piece, [&](int64_t first, int64_t end) {
    for (int64_t at = first * piece; at < end * piece; at += piece)
      task(at, std::min(piece, count - at));
  });
}

}  // namespace ulpgate
