#include "drivers/grammar/problems.hpp"

#include <algorithm>
#include <optional>

#include "core/error.hpp"

namespace ulpgate {
namespace {

using Variable = const Sweep::value_type*;

// Steps `at` to the next combination, the last place fastest. Returns false after the last one.
bool advance(std::vector<size_t>& at, const std::vector<size_t>& sizes) {
  for (size_t place = at.size(); place-- > 0;) {
    if (++at[place] < sizes[place]) return true;
    at[place] = 0;
  }
  return false;
}

// The texts in which a variable may stand.
std::vector<std::string*> swept_texts(Problem& problem) {
  std::vector<std::string*> texts;
  if (problem.driver->file_option.empty()) texts.push_back(&problem.descriptor);
  for (size_t index = 0; index < problem.values.size(); ++index) {
    if (problem.driver->options[index].takes_sweep) texts.push_back(&problem.values[index]);
  }
  return texts;
}

std::vector<Variable> variables_in(Problem& problem, const Sweep& sweep) {
  std::vector<Variable> variables;
  for (const auto& variable : sweep) {
    const auto mentions = [&](const auto* text) {
      return mentions_variable(*text, variable.first);
    };
    if (std::ranges::any_of(swept_texts(problem), mentions)) variables.push_back(&variable);
  }
  return variables;
}

// Nothing where the combination repeats an earlier one, because an option has no effect.
std::optional<Problem> choose(const Selection& selection, const std::vector<size_t>& at) {
  Problem problem = default_problem(*selection.driver, selection.descriptor);
  for (size_t index = 0; index < at.size(); ++index) {
    const Option& option = selection.driver->options[index];
    const std::string& value = selection.lists[index][at[index]];
    if (!option.needs.empty() && problem.is_default(option.needs)) {
      if (at[index] > 0) return std::nullopt;
    } else if (!value.empty()) {
      problem.values[index] = value;
    } else if (!option.follows.empty()) {
      problem.values[index] = problem[option.follows];
    }
  }
  return problem;
}

void for_each_size(Problem problem, const Selection& selection,
                   const std::function<void(const Problem&, const ProblemText&)>& visit) {
  const Sweep& sweep = selection.general.sweep;
  if (sweep.empty()) return visit(problem, {words_of(problem, selection.label)});
  const std::vector<Variable> variables = variables_in(problem, sweep);
  if (variables.empty()) {
    throw InputError("'{}' uses no variable of the sweep, such as {}; --sweep= ends a sweep",
                     problem.descriptor, sweep.begin()->first);
  }
  std::vector<size_t> sizes;
  for (const Variable variable : variables) sizes.push_back(variable->second.size());
  std::vector<size_t> at(sizes.size());
  const size_t longest = std::ranges::max_element(sizes) - sizes.begin();
  Problem sized = problem;
  const std::vector<std::string*> patterns = swept_texts(problem);
  const std::vector<std::string*> texts = swept_texts(sized);
  do {
    for (size_t i = 0; i < texts.size(); ++i) *texts[i] = *patterns[i];
    const auto substitute = [&](size_t i) {
      for (std::string* text : texts) {
        substitute_variable(*text, variables[i]->first, variables[i]->second[at[i]]);
      }
    };
    for (size_t i = 0; i < at.size(); ++i) {
      if (i != longest) substitute(i);
    }
    Words series = words_of(sized, selection.label);
    substitute(longest);
    visit(sized, {words_of(sized, selection.label), std::move(series), variables[longest]->first,
                  variables[longest]->second[at[longest]]});
  } while (advance(at, sizes));
}

}  // namespace

Words words_of(const Problem& problem, const std::string& label) {
  const Driver& driver = *problem.driver;
  Words words;
  words.reserve(driver.options.size() + 2);
  words.push_back(std::string("--").append(driver.name));
  for (size_t index = 0; index < driver.options.size(); ++index) {
    if (problem.is_default_at(index)) continue;
    words.push_back(option_word(driver.options[index].name, problem.values[index]));
  }
  if (driver.file_option.empty()) {
    words.push_back(label.empty() ? problem.descriptor : problem.descriptor + "_n" + label);
  } else {
    words.push_back(option_word(driver.file_option, label));
  }
  return words;
}

double count_problems(const Selection& selection) {
  double count = 1;
  Problem every_value{selection.driver, {}, selection.descriptor};
  for (const std::vector<std::string>& list : selection.lists) {
    count *= static_cast<double>(list.size());
    every_value.values.push_back(join(list, ","));
  }
  for (const Variable variable : variables_in(every_value, selection.general.sweep)) {
    count *= static_cast<double>(variable->second.size());
  }
  return count;
}

void for_each_problem(const Selection& selection,
                      const std::function<void(const Problem&, const ProblemText&)>& visit) {
  const auto visit_if_matched = [&](const Problem& problem, const ProblemText& text) {
    const auto& matches = selection.general.matches;
    if (!matches || matches(join(text.words, " "))) visit(problem, text);
  };
  std::vector<size_t> sizes;
  for (const std::vector<std::string>& list : selection.lists) sizes.push_back(list.size());
  std::vector<size_t> at(sizes.size());
  do {
    if (std::optional<Problem> problem = choose(selection, at)) {
      for_each_size(std::move(*problem), selection, visit_if_matched);
    }
  } while (advance(at, sizes));
}

}  // namespace ulpgate
