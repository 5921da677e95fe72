#include "drivers/gate/skip_patterns.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <utility>

// Grows a decision tree over the cases' options. Each leaf with a single label is a pattern.
namespace ulpgate {
namespace {

using Cases = std::vector<LabelledCase>;
// By a word of a pattern.
using Branches = std::map<std::string_view, Cases>;

// Nothing where a pattern could not tell the branches apart.
std::optional<Branches> branch_on(const Cases& cases, std::string_view option) {
  Branches branches;
  for (const LabelledCase& item : cases) {
    const Words& words = item.name->words;
    const auto word = std::ranges::find(words, option, option_of);
    const bool is_absent = word == words.end();
    if (is_absent ? !option.ends_with('=')
                  : *word == option || std::ranges::count(words, option, option_of) > 1) {
      return std::nullopt;
    }
    branches[is_absent ? option : std::string_view(*word)].push_back(item);
  }
  return branches;
}

// About how many bits it takes to write down the branch and the labels in it.
double cost_of(const Cases& cases) {
  constexpr double bits_per_branch = 8;
  std::map<size_t, double> counts;
  for (const LabelledCase& item : cases) ++counts[item.label];
  double bits = bits_per_branch;
  for (const auto& [label, count] : counts) {
    bits += count * std::log2(static_cast<double>(cases.size()) / count);
    if (label != 0 && count < least_cases_per_pattern) bits += count * bits_per_branch;
  }
  return bits;
}

std::optional<Branches> best_branches(const Cases& cases) {
  std::set<std::string_view> options;
  for (const LabelledCase& item : cases) {
    for (const std::string& word : item.name->words) options.insert(option_of(word));
  }
  std::optional<Branches> best;
  double least = INFINITY;
  for (const std::string_view option : options) {
    std::optional<Branches> branches = branch_on(cases, option);
    if (!branches || branches->size() < 2) continue;
    double cost = 0;
    for (const auto& [word, branch] : *branches) cost += cost_of(branch);
    if (cost >= least) continue;
    least = cost;
    best = std::move(branches);
  }
  return best;
}

void cover(const Cases& cases, const CaseName& pattern, std::vector<Cover>& covers) {
  const size_t label = cases.front().label;
  const size_t labelled = cases.size() - std::ranges::count(cases, 0, &LabelledCase::label);
  if (labelled >= least_cases_per_pattern) {
    if (std::ranges::all_of(cases, [&](const LabelledCase& item) { return item.label == label; })) {
      return covers.push_back({pattern, true, label});
    }
    if (const std::optional<Branches> branches = best_branches(cases)) {
      for (const auto& [word, branch] : *branches) {
        CaseName narrower = pattern;
        narrower.words.emplace_back(word);
        cover(branch, narrower, covers);
      }
      return;
    }
  }
  for (const LabelledCase& item : cases) {
    if (item.label != 0) covers.push_back({*item.name, false, item.label});
  }
}

}  // namespace

std::vector<Cover> cover_with_patterns(const std::vector<LabelledCase>& cases) {
  std::map<std::pair<std::string_view, std::string_view>, Cases> by_driver;
  for (const LabelledCase& item : cases) {
    by_driver[{item.name->backend, item.name->words.at(0)}].push_back(item);
  }
  std::vector<Cover> covers;
  for (const auto& [root, its_cases] : by_driver) {
    cover(its_cases, {std::string(root.first), {std::string(root.second)}}, covers);
  }
  return covers;
}

}  // namespace ulpgate
