#include "cli/search/simpler.hpp"

#include "drivers/common/values.hpp"
#include "drivers/grammar/problems.hpp"

namespace ulpgate {
namespace {

Words without(Words words, size_t index) {
  words.erase(words.begin() + static_cast<ptrdiff_t>(index));
  return words;
}

Words shorter_values(std::string_view name, const std::string& value) {
  Words values;
  if (name == "flags") {
    for (size_t i = 0; i < value.size(); ++i) values.push_back(std::string(value).erase(i, 1));
  } else if (name == "attr-post-ops" || name == "attr-scales" || name == "attr-zero-points") {
    const Words ops = split_entries(value);
    for (size_t i = 0; i < ops.size(); ++i) values.push_back(join(without(ops, i), "+"));
  } else if (name == "strides") {
    for (size_t i = 0; i < split(value, ':').size(); ++i) {
      Words strides = split(value, ':');
      strides[i].clear();
      values.push_back(join(strides, ":"));
    }
  } else if (name.ends_with("dt") || name.ends_with("tag")) {
    values = split(value, ':');
  }
  std::erase(values, value);
  return values;
}

void add_simpler_options(const Words& words, std::vector<Words>& cases) {
  // The driver stands first, and the descriptor last.
  for (size_t index = 1; index + 1 < words.size(); ++index) {
    const auto [name, value] = split_option(words[index]);
    const bool is_general = find_general_option(name) != nullptr;
    if (is_general && name != "seed" && name != "load" && name != "require") continue;
    cases.push_back(without(words, index));
    for (const std::string& shorter : shorter_values(name, value)) {
      cases.emplace_back(words)[index] = option_word(name, shorter);
    }
  }
}

void add_smaller_shapes(const Words& words, std::vector<Words>& cases) {
  Words general = words;
  std::erase_if(general, [](const std::string& word) {
    return find_general_option(split_option(word).name) == nullptr;
  });
  const auto add_smaller = [&](const Problem& problem, const ProblemText& /*text*/) {
    if (problem.driver->smaller == nullptr) return;
    for (const Problem& smaller : problem.driver->smaller(problem)) {
      Words& next = cases.emplace_back(words_of(smaller, ""));
      next.insert(next.end() - 1, general.begin(), general.end());
    }
  };
  BatchTexts none;
  read_arguments(words, none,
                 [&](const Selection& selection) { for_each_problem(selection, add_smaller); });
}

}  // namespace

std::vector<Words> simpler_cases(const Words& words) {
  std::vector<Words> cases;
  add_simpler_options(words, cases);
  add_smaller_shapes(words, cases);
  return cases;
}

}  // namespace ulpgate
