#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "drivers/grammar/reader.hpp"
#include "harness/case.hpp"
#include "harness/result.hpp"

namespace ulpgate {

// One case on one backend: what gives one result.
struct PlannedCase {
  std::string backend;
  std::vector<std::string> words;    // The arguments that give exactly this case
  std::vector<std::string> setting;  // Those among them that say where and how it is judged
  const Case* test = nullptr;        // Valid during the visit; nullptr for a skipped case
  std::string skip_reason;
  bool may_constrain_nothing = false;  // Then it is skipped, not mistrusted
  SweepPoint point;
  bool is_backends_last = false;  // Of those that run, where the caller knows that
};

// At most how many cases there are, with the default fills counted as one.
double count_cases(const Selection& selection);

// How much of a PlannedCase is wanted. Its words alone mostly need no graph, and nothing is
// checked.
enum class Detail : uint8_t { words, whole };

// Builds and checks each case. Throws InputError, naming the problem.
void for_each_case(const Selection& selection, const std::function<void(PlannedCase&)>& visit,
                   Detail detail = Detail::whole);

// The same for each descriptor of `arguments`.
void for_each_case(std::span<const std::string> arguments,
                   const std::function<void(PlannedCase&)>& visit);

// The case of PlannedCase::words. Throws InputError or Unsupported.
Case case_from_words(std::span<const std::string> words);

}  // namespace ulpgate
