#pragma once

#include <string>
#include <vector>

#include "backends/model/zoo.hpp"
#include "drivers/grammar/words.hpp"

// What selftest runs on each kernel of the zoo, as arguments without a backend.
namespace ulpgate {

// The value of --backend that makes the model this kernel.
std::string backend_of(const model::Specimen& specimen);

// Whether one of its families is too costly for a run of the whole zoo.
bool runs_only_when_named(const model::Specimen& specimen);

// Each of the fault's families at each size.
std::vector<Words> fault_problems(const model::Specimen& fault, int64_t seeds);
// What a correct kernel must pass at fixed sizes; for a fused one, its families. The two kernels
// that faults are planted in get those faults' problems as a control, or else a problem that fails
// on any kernel would count as a catch.
std::vector<Words> fixed_problems(const model::Specimen& kernel, int64_t seeds);

// For a correct kernel. Each kernel gets problems of its own. A fused one gets its families' graphs
// in random shapes, and one for every six of `count`.
std::vector<Words> random_problems(const model::Specimen& kernel, int64_t count);
std::vector<Words> graph_problems(int64_t seeds);

}  // namespace ulpgate
