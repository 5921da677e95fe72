#pragma once

#include <optional>
#include <string_view>

#include "harness/result.hpp"

// What the two usual gates would have said of a result's outputs.
namespace ulpgate {

constexpr std::string_view ordinary_fill = "normal";
constexpr double least_pcc = 0.9999;

struct GateVerdicts {
  bool pcc_rejects = false;
  bool allclose_rejects = false;
};

// Nothing where there was no output to measure: after a skip, or a stray access that only ulpgate's
// guards had stopped.
std::optional<GateVerdicts> gate_verdicts(const Result& result);

// Whether the kernel crashed, hung or reported an error, which any test would notice.
bool has_broken_down(const Result& result);

}  // namespace ulpgate
