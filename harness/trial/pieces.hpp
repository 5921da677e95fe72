#pragma once

#include <functional>

#include "harness/case.hpp"
#include "harness/result.hpp"
#include "harness/run/program.hpp"

namespace ulpgate {

// The fill `nodes`. Runs each distinct node of the case's graph alone, on the fills made for its
// op, and again with the pointwise nodes after it, which a backend is likely to fuse. Stops at the
// first failure. `run` gives the result of one such small case, or throws Unsupported.
Result run_pieces(const Case& test, Backend& backend,
                  const std::function<Result(const Case&)>& run);

}  // namespace ulpgate
