#pragma once

#include <filesystem>

#include "harness/case.hpp"
#include "harness/result.hpp"
#include "harness/run/properties.hpp"
#include "harness/trial/runner.hpp"

namespace ulpgate {

struct TrialOptions {
  OtherThreads other_threads;
  std::filesystem::path repro_folder;  // Where a blamed part goes, under Case::by_node
  std::filesystem::path dump_folder;   // Where a failure's tensors go; empty for nowhere
  TensorFormat tensor_format;
  BeforeDiagnosis before_diagnosis;
  // As in RunOptions
  bool seeks_causes;
  int64_t exported_draws;
};

// Runs a case on as many draws of its fill as a fair verdict needs, and gives that verdict. Leaves
// the backend's name and version to the caller. Throws Unsupported, Untestable and NotExported.
Result run_trial(const Case& test, Program& program, const TrialOptions& options);

void name_kernel(const Program& program, Result& result);

}  // namespace ulpgate
