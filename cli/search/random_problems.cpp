#include "cli/search/random_problems.hpp"

#include "core/error.hpp"
#include "drivers/common/dice.hpp"
#include "drivers/grammar/general_options.hpp"
#include "harness/case.hpp"

namespace ulpgate {
namespace {

const Driver* driver_that_draws(const std::string& word) {
  const Driver* driver = find_driver(lowercase(word.starts_with("--") ? word.substr(2) : word));
  if (driver == nullptr) throw InputError("expected a driver or --option=VALUE, got '{}'", word);
  if (driver->draw == nullptr) throw InputError("--{} has no random problems", driver->name);
  return driver;
}

}  // namespace

std::vector<ProblemSource> parse_sources(const Words& arguments) {
  std::vector<ProblemSource> sources;
  Words general;
  for (const std::string& word : arguments) {
    const std::string name = lowercase(split_option(word).name);
    if (name.empty()) {
      sources.push_back({driver_that_draws(word)});
    } else if (name == "batch" || name == "sweep" || name == "load" || name == "mode") {
      throw InputError("--{} does not go with random problems", name);
    } else if (find_general_option(name) != nullptr) {
      general.push_back(word);
    } else if (sources.empty()) {
      throw InputError("--{}: unknown option; a driver's own options come after its name", name);
    } else {
      sources.back().fixed.push_back(word);
    }
  }
  if (sources.empty()) {
    for (const Driver* driver : all_drivers()) {
      if (driver->draw != nullptr) sources.push_back({driver});
    }
  }
  for (ProblemSource& source : sources) {
    source.fixed.insert(source.fixed.end(), general.begin(), general.end());
  }
  return sources;
}

Words random_problem(const std::vector<ProblemSource>& sources, Random random, size_t index,
                     Fills fills) {
  const auto& [driver, fixed] = sources[index % sources.size()];
  Dice dice(random.fork(index));
  Words words = split_words(fmt::format("--{} {}", driver->name, join(driver->draw(dice), " ")));
  Words options{fmt::format("--seed={}", dice.between(1, 9999))};
  if (fills == Fills::standard_and_others) {
    std::vector<FillHelp> known = list_fills(driver->op);
    // On a small tensor it takes thousands of runs to get through its values.
    std::erase_if(known, [](const FillHelp& fill) {
      return fill.name == "every-value" || fill.name == "steered";
    });
    options.push_back("--fill=," + known[dice.below(std::ssize(known))].name);
  }
  options.insert(options.end(), fixed.begin(), fixed.end());
  words.insert(words.end() - 1, options.begin(), options.end());
  return words;
}

}  // namespace ulpgate
