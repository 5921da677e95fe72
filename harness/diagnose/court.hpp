#pragma once

#include "harness/diagnose/suspect.hpp"

// Faults that say what each element must hold are tested against samples of the outputs.
namespace ulpgate {

using Fits = std::function<bool(const OutputEvidence&, const Sample&)>;

struct Claim {
  Cause cause;
  // Made anew for each run that it is tested on.
  std::function<Fits(const Suspect&)> test;
  bool is_local = false;  // As in Hypothesis
  // If set, a further run that must bear it out.
  std::function<bool()> confirm = {};
};

Fits fits_of(const Predict& predict);

// The faults in storing any op's result that could give the suspect's wrong elements.
std::vector<Claim> store_claims(const Suspect& suspect);

// The claim that accounts best for the failing run and for runs on fresh inputs. Among near equals,
// the first wins.
Explanation best_claim(const Suspect& suspect, std::span<const Claim> claims);

}  // namespace ulpgate
