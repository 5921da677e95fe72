#pragma once

#include <filesystem>
#include <limits>
#include <memory>
#include <string>

#include "harness/case.hpp"
#include "harness/files/tensor_format.hpp"
#include "harness/result.hpp"
#include "harness/run/plugin.hpp"

namespace ulpgate {

// Gets a case's result before its cause is sought, in case the kernel does not survive the search.
using BeforeDiagnosis = std::function<void(const Result&)>;

struct RunOptions {
  int threads = 0;  // For fills, reference and judge; 0 takes OpenMP's default
  std::filesystem::path repro_directory = "ulpgate-repro";  // Where a blamed node's inputs go
  CallWatcher watcher;
  BeforeDiagnosis before_diagnosis = [](const Result&) {};
  DumpOptions dump;
  bool seeks_causes = true;  // Or else a failure has its symptom alone
  // The draws of a deep graph that are exported, or judged if an export has them.
  int64_t exported_draws = std::numeric_limits<int64_t>::max();
};

// Runs whole cases on one backend, in this process: fill, kernel, reference, judge.
class Runner {
 public:
  // Throws InputError if the backend cannot be opened.
  Runner(const Spec& backend, const RunOptions& options);
  Runner(std::unique_ptr<Backend> backend, RunOptions options);
  ~Runner();

  const BackendInfo& info() const;
  Backend& backend();
  // Leaves Result::repro to the caller. Throws InputError if an input file cannot be used.
  Result run(const Case& test);
  // Without this, a case's plans last until another graph comes.
  void release_plans();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ulpgate
