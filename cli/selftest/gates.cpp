#include "cli/selftest/gates.hpp"

#include <algorithm>
#include <cmath>

#include "core/dtype.hpp"
#include "harness/run_causes.hpp"

namespace ulpgate {
namespace {

bool pcc_rejects(const OutputResult& output) {
  // OutputResult::pcc leaves such elements out, but they would make a gate's own PCC NaN.
  const bool has_stray_nonfinite = std::ranges::any_of(output.worst, [](const WrongElement& wrong) {
    return !std::isfinite(wrong.got) || !std::isfinite(wrong.want);
  });
  if (has_stray_nonfinite) return true;
  // A gate would round and saturate its reference for an integer output.
  if (output.inexact == 0 && !info(parse_dtype(output.dtype)).is_float) return false;
  // A constant has no PCC. That is suspect only where the right values vary.
  return output.pcc ? *output.pcc < least_pcc : output.best_pcc.has_value();
}

}  // namespace

bool has_broken_down(const Result& result) {
  return result.cause == crash_cause || result.cause == timeout_cause ||
         result.cause == backend_error_cause;
}

std::optional<GateVerdicts> gate_verdicts(const Result& result) {
  if (has_broken_down(result)) return GateVerdicts{true, true};
  if (result.outputs.empty()) return std::nullopt;
  return GateVerdicts{
      std::ranges::any_of(result.outputs, pcc_rejects),
      std::ranges::any_of(result.outputs, [](const auto& output) { return output.not_close > 0; })};
}

}  // namespace ulpgate
