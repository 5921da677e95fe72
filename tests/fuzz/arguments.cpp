// A batch file, or after a "!" a command line, down to built and checked graphs.

#include "cli/command_line.hpp"
#include "core/error.hpp"
#include "drivers/grammar/cases.hpp"
#include "drivers/grammar/words.hpp"
#include "tests/fuzz/target.hpp"

namespace ulpgate::fuzz {
namespace {

// More would only repeat the same code.
constexpr double max_cases = 8;

void check_repro(const PlannedCase& planned) {
  const std::string repro = quote_words(planned.words);
  require(split_words(repro) == planned.words, "a repro splits into its words: " + repro);
  if (planned.test == nullptr) return;
  try {
    Words words = planned.words;
    words.insert(words.begin(), "--mode=L");
    require(case_from_words(words).graph == planned.test->graph,
            "a repro gives its graph: " + repro);
  } catch (const std::runtime_error& error) {
    require(false, fmt::format("a repro is valid: {}: {}", repro, error.what()));
  }
}

}  // namespace

void run_target(std::string_view input) {
  Words arguments = input.starts_with('!')
                        ? CommandLine::parse(split_words(input.substr(1))).arguments
                        : Words{"--batch=" + scratch_file("input.batch", input)};
  arguments.insert(arguments.begin(), "--mode=L");
  BatchTexts texts;
  double cases = 0;
  read_arguments(arguments, texts, [&](const Selection& selection) {
    cases += count_cases(selection);
    if (cases > max_cases) throw Unsupported("enough");
    bool is_first = true;
    for_each_case(selection, [&](const PlannedCase& planned) {
      if (is_first) check_repro(planned);
      is_first = false;
    });
  });
}

}  // namespace ulpgate::fuzz
