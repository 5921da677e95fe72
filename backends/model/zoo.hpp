#pragma once

#include <algorithm>
#include <array>

#include "backends/model/zoo_fused.hpp"
#include "backends/model/zoo_general.hpp"
#include "backends/model/zoo_gradients.hpp"
#include "backends/model/zoo_quantized.hpp"

// The zoo: every faulty kernel that ulpgate must catch, and every unusual one that it must pass.
// fault=NAME, the tests and the tables in docs/zoo.md all come from this list.
namespace ulpgate::model {

template <size_t... sizes>
consteval auto joined(const Specimen (&... parts)[sizes]) {  // NOLINT(*-c-arrays)
  std::array<Specimen, (sizes + ...)> all;
  auto next = all.begin();
  ((next = std::ranges::copy(parts, next).out), ...);
  return all;
}

inline constexpr auto zoo = joined(general_zoo, quantized_zoo, gradient_zoo, fused_zoo);

}  // namespace ulpgate::model
