#include "drivers/grammar/cases.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "drivers/common/math_modes.hpp"
#include "drivers/grammar/problems.hpp"
#include "drivers/grammar/words.hpp"

namespace ulpgate {
namespace {

bool is_known_mode(const std::string& mode) { return mode == "C" || mode == "L"; }

void load_input(Graph& graph, const std::string& name, const std::string& path) {
  Words inputs;
  for (const TensorId id : graph.of_kind(TensorKind::input)) {
    inputs.push_back(graph.tensors[id].name);
    if (inputs.back() != name) continue;
    graph.tensors[id].file = path;
    return;
  }
  throw InputError("--load: expected one of the inputs {}, got '{}'", join(inputs, ", "), name);
}

Graph build_graph(const Problem& problem, const GeneralValues& general) {
  const Driver& driver = *problem.driver;
  if (driver.build == nullptr) throw Unsupported("ulpgate has no driver --{}", driver.name);
  if (!is_known_mode(general.mode)) {
    throw Unsupported("ulpgate has no timing or other modes (--mode={})", general.mode);
  }
  if (!general.buffer_prefix.empty()) throw Unsupported("ulpgate has --load for --buffer-prefix");
  Graph graph = driver.build(problem);
  for (const auto& [name, file] : general.loads) load_input(graph, name, file.path);
  return graph;
}

Words setting_words(const GeneralValues& general, const std::string& backend,
                    const Settings& contract) {
  Words words;
  if (backend != default_backend) words.push_back("--backend=" + backend);
  if (general.needs_gpu) words.emplace_back("--engine=gpu");
  if (const KernelFilter& filter = general.kernels.active(); !filter.parts.empty()) {
    words.push_back((filter.are_wanted ? "--impl=" : "--skip-impl=") + join(filter.parts, ","));
  }
  if (!contract.empty()) words.push_back("--contract=" + to_string(contract));
  return words;
}

Words data_words(const GeneralValues& general, const Case& test) {
  Words words;
  if (!is_known_mode(general.mode)) words.push_back("--mode=" + general.mode);
  if (!general.buffer_prefix.empty()) words.push_back("--buffer-prefix=" + general.buffer_prefix);
  for (const auto& [name, file] : general.loads) {
    words.push_back(fmt::format("--load={}={}", name, file.name));
  }
  if (!test.fill.name.empty()) words.push_back("--fill=" + test.fill.text());
  if (test.seed != default_seed) words.push_back(fmt::format("--seed={}", test.seed));
  Words required;
  for (const Requirement& requirement : test.required) required.push_back(requirement.text());
  if (!required.empty()) words.push_back("--require=" + join(required, ","));
  return words;
}

// A problem's words, with `setting` after its driver and `data` before its descriptor.
Words spliced(const Words& problem, const Words& setting, const Words& data) {
  Words words;
  words.reserve(problem.size() + setting.size() + data.size());
  words.push_back(problem.front());
  words.insert(words.end(), setting.begin(), setting.end());
  words.insert(words.end(), problem.begin() + 1, problem.end() - 1);
  words.insert(words.end(), data.begin(), data.end());
  words.push_back(problem.back());
  return words;
}

// Multiplies one problem by the lists that every driver has.
class CaseExpander {
 public:
  CaseExpander(const Problem& problem, const ProblemText& text, const GeneralValues& general,
               const std::function<void(PlannedCase&)>& visit, Detail detail)
      : text_(text), general_(general), visit_(visit), is_whole_(detail == Detail::whole) {
    test_.needs_gpu = general.needs_gpu;
    const KernelFilter& filter = general.kernels.active();
    (filter.are_wanted ? test_.wanted_kernels : test_.skipped_kernels) = filter.parts;
    test_.by_node = !problem.driver->file_option.empty();
    const auto is_default = [](const Spec& fill) { return fill.name.empty(); };
    if (!is_whole_ && std::ranges::none_of(general.fills, is_default)) return;
    try {
      test_.graph = build_graph(problem, general);
    } catch (const Unsupported& reason) {
      skip_reason_ = reason.what();
    }
  }

  void expand() {
    for (const Settings& contract : general_.contracts) {
      test_.contract = allowed_by_math_modes(test_.graph);
      test_.contract.insert(test_.contract.end(), contract.begin(), contract.end());
      for (const int64_t seed : general_.seeds) {
        test_.seed = seed;
        for (const Spec& fill : general_.fills) expand_fill(fill, contract);
      }
    }
  }

 private:
  void expand_fill(const Spec& fill, const Settings& contract) {
    const bool is_default = fill.name.empty() && skip_reason_.empty();
    test_.may_constrain_nothing = is_default;
    const auto visit = [&](const DefaultFill& chosen) {
      test_.fill = chosen.fill;
      test_.required = chosen.required;
      visit_each_backend(contract);
    };
    if (!is_default) return visit({fill, general_.required});
    std::ranges::for_each(default_fills(test_.graph, general_.required), visit);
  }

  // Empty for a case that can run.
  std::string checked_skip_reason() const {
    if (!skip_reason_.empty()) return skip_reason_;
    try {
      check_case(test_);
      if (general_.mode != "L") check_memory(test_.graph);
      return "";
    } catch (const Unsupported& reason) {
      return reason.what();
    }
  }

  void visit_each_backend(const Settings& contract) {
    const std::string skip_reason = is_whole_ ? checked_skip_reason() : "";
    const Words data = data_words(general_, test_);
    for (const std::string& backend : general_.backends) {
      PlannedCase planned{.backend = backend,
                          .setting = setting_words(general_, backend, contract),
                          .test = is_whole_ && skip_reason.empty() ? &test_ : nullptr,
                          .skip_reason = skip_reason,
                          .may_constrain_nothing = test_.may_constrain_nothing};
      planned.words = spliced(text_.words, planned.setting, data);
      if (is_whole_ && !text_.series.empty()) {
        planned.point = {quote_words(spliced(text_.series, planned.setting, {})), text_.variable,
                         text_.value};
      }
      visit_(planned);
    }
  }

  const ProblemText& text_;
  const GeneralValues& general_;
  const std::function<void(PlannedCase&)>& visit_;
  bool is_whole_;
  Case test_;
  std::string skip_reason_;
};

}  // namespace

double count_cases(const Selection& selection) {
  const GeneralValues& general = selection.general;
  double count = count_problems(selection);
  for (const size_t size : {general.backends.size(), general.fills.size(), general.seeds.size(),
                            general.contracts.size()}) {
    count *= static_cast<double>(size);
  }
  return count;
}

void for_each_case(const Selection& selection, const std::function<void(PlannedCase&)>& visit,
                   Detail detail) {
  for_each_problem(selection, [&](const Problem& problem, const ProblemText& text) {
    try {
      CaseExpander(problem, text, selection.general, visit, detail).expand();
    } catch (const InputError& error) {
      throw InputError("{}: {}", quote_words(text.words), error.what());
    }
  });
}

void for_each_case(std::span<const std::string> arguments,
                   const std::function<void(PlannedCase&)>& visit) {
  BatchTexts texts;
  read_arguments(arguments, texts,
                 [&](const Selection& selection) { for_each_case(selection, visit); });
}

Case case_from_words(std::span<const std::string> words) {
  Case test;
  for_each_case(words, [&](const PlannedCase& planned) {
    if (planned.test == nullptr) throw Unsupported("{}", planned.skip_reason);
    test = *planned.test;
  });
  return test;
}

}  // namespace ulpgate
