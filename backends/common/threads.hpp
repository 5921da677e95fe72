#pragma once

#include <omp.h>

#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "backends/common/backend.hpp"

namespace ulpgate::backend {

// A library's thread count belongs to the process, which the harness and a second instance of the
// backend share. So a backend sets it for the length of each call only.
struct ThreadCount {
  int wanted = 0;  // 0 leaves the library's default
  std::function<int()> get = omp_get_max_threads;
  std::function<void(int)> set = omp_set_num_threads;
};

class ThreadScope {
 public:
  explicit ThreadScope(const ThreadCount& count) : count_(count) {
    if (count_.wanted == 0) return;
    before_ = count_.get();
    count_.set(count_.wanted);
  }
  ~ThreadScope() {
    if (count_.wanted != 0) count_.set(before_);
  }
  ThreadScope(const ThreadScope&) = delete;
  ThreadScope& operator=(const ThreadScope&) = delete;

 private:
  const ThreadCount& count_;
  int before_ = 0;
};

// What a library will run for a graph.
struct NamedKernel {
  using Run = std::function<void(std::span<const Memory>)>;

  std::string name;
  Run run;
  Settings layouts = {};
};

// Runs `kernel` on `threads`, which must outlive the plan.
class ThreadedPlan : public Plan {
 public:
  ThreadedPlan(const ThreadCount& threads, NamedKernel kernel)
      : threads_(threads), kernel_(std::move(kernel)) {}

  std::string implementation() const override { return kernel_.name; }
  Settings layouts() const override { return kernel_.layouts; }
  void run(std::span<const Memory> memory) override {
    const ThreadScope scope(threads_);
    kernel_.run(memory);
  }

 private:
  const ThreadCount& threads_;
  NamedKernel kernel_;
};

inline std::unique_ptr<Plan> plan_on(const ThreadCount& threads, NamedKernel kernel) {
  return std::make_unique<ThreadedPlan>(threads, std::move(kernel));
}

}  // namespace ulpgate::backend
