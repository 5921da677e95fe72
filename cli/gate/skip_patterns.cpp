#include "cli/gate/skip_patterns.hpp"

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

// What it takes to say which `part` of a `whole` are of one kind.
double bits_of(size_t part, size_t whole) {
  return static_cast<double>(part) *
         std::log2(static_cast<double>(whole) / static_cast<double>(part));
}

double bits_of_labels(const Cases& cases) {
  std::map<size_t, size_t> counts;
  for (const LabelledCase& item : cases) ++counts[item.label];
  double bits = 0;
  for (const auto& [label, count] : counts) bits += bits_of(count, cases.size());
  return bits;
}

// The option that says most about the labels, for what it takes to say it: C4.5's gain ratio.
std::optional<Branches> best_branches(const Cases& cases) {
  std::set<std::string_view> options;
  for (const LabelledCase& item : cases) {
    for (const std::string& word : item.name->words) options.insert(option_of(word));
  }
  std::optional<Branches> best;
  double best_ratio = -1;
  const double bits = bits_of_labels(cases);
  for (const std::string_view option : options) {
    std::optional<Branches> branches = branch_on(cases, option);
    if (!branches || branches->size() < 2) continue;
    double gain = bits;
    double price = 0;
    for (const auto& [word, branch] : *branches) {
      gain -= bits_of_labels(branch);
      price += bits_of(branch.size(), cases.size());
    }
    if (gain / price <= best_ratio) continue;
    best_ratio = gain / price;
    best = std::move(branches);
  }
  return best;
}

// With every word that the cases share, so that it fits as few future cases as it can.
CaseName narrowest(const Cases& cases, const CaseName& pattern) {
  CaseName name = *cases.front().name;
  const auto has = [](const Words& words, const std::string& word) {
    return std::ranges::contains(words, word);
  };
  std::erase_if(name.words, [&](const std::string& word) {
    return word.ends_with('=') || !std::ranges::all_of(cases, [&](const auto& item) {
             return has(item.name->words, word);
           });
  });
  for (const std::string& word : pattern.words) {
    if (has(name.words, word)) continue;
    name.words.insert(std::ranges::find(name.words, "", option_of), word);
  }
  return name;
}

void cover(const Cases& cases, const CaseName& pattern, std::vector<Cover>& covers) {
  const size_t label = cases.front().label;
  const size_t labelled = cases.size() - std::ranges::count(cases, 0, &LabelledCase::label);
  if (labelled >= least_cases_per_pattern) {
    if (std::ranges::all_of(cases, [&](const LabelledCase& item) { return item.label == label; })) {
      return covers.push_back({narrowest(cases, pattern), true, label});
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
