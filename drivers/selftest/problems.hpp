#pragma once

#include <string>
#include <vector>

#include "backends/model/zoo.hpp"
#include "drivers/grammar/words.hpp"

// What selftest runs on each kernel of the zoo, as arguments without a backend.
namespace ulpgate {

// The value of --backend that makes the model this kernel.
std::string backend_of(const model::Specimen& specimen);

// Whether it shows only past 2^31 elements, so that it runs only when it is named.
bool needs_huge_tensors(const model::Specimen& specimen);

// Each of the fault's families at each size. A correct fused kernel has such families too.
std::vector<Words> fault_problems(const model::Specimen& fault, int64_t seeds);
// Those of every fault. The default model must pass them, or else a problem that fails on any
// kernel would count as a catch.
std::vector<Words> control_problems(int64_t seeds);

// For a correct kernel. Each kernel gets problems of its own. A fused one gets its families' graphs
// in random shapes, and one for every six of `count`.
std::vector<Words> random_problems(const model::Specimen& kernel, int64_t count);
std::vector<Words> graph_problems(int64_t seeds);

}  // namespace ulpgate
