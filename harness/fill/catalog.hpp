#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "core/text.hpp"
#include "reference/recipe.hpp"

namespace ulpgate {

// These two name a series of runs, and not one set of values.
constexpr std::string_view nodes_fill = "nodes";
constexpr std::string_view repeat_fill = "repeat";
inline bool is_series(const Spec& fill) {
  return fill.name == nodes_fill || fill.name == repeat_fill;
}

constexpr std::string_view steered_fill = "steered";

// The size that a fill wants of each node's result (Targets).
enum class Aim : uint8_t { none, balanced, saturating, near_overflow };

// A fill that needs no knowledge of the op.
struct GeneralFill {
  std::string_view name;
  std::string_view summary;
  Pattern (*pattern)(const Spec& spec, DType dtype);
  std::vector<std::string_view> keys = {};
  bool suits_integers = false;  // Even with no settings
  Aim aim = Aim::none;
  Weights weights = Weights::dense;
  // Has the last word on the recipes, once the ops have had theirs.
  void (*adapt)(const Graph& graph, const Spec& spec, std::span<Recipe> recipes) = nullptr;
};

std::span<const GeneralFill> general_fills();
const GeneralFill* find_general_fill(std::string_view name);

// The pattern that `spec` gives a tensor before its op has a say. Throws InputError.
Pattern general_pattern(const Spec& spec, DType dtype);

}  // namespace ulpgate
