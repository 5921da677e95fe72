#include "drivers/grammar/general_options.hpp"

#include <regex.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <filesystem>
#include <memory>

#include "core/contract.hpp"
#include "core/error.hpp"
#include "drivers/common/values.hpp"
#include "harness/files/tensor_source.hpp"

namespace ulpgate {
namespace {

using Includers = std::span<const std::string>;

void set_backends(GeneralValues& values, const std::string& list, Includers /*unused*/) {
  values.backends = parse_backends(list);
}

void set_fills(GeneralValues& values, const std::string& list, Includers /*unused*/) {
  values.fills.clear();
  for (const std::string& text : split(list, ',')) {
    Spec& fill = values.fills.emplace_back(Spec::parse(text));
    fill.name = lowercase(fill.name);
    if (fill.name.empty() && !text.empty()) throw InputError("'{}' names no fill", text);
  }
}

void set_seeds(GeneralValues& values, const std::string& list, Includers /*unused*/) {
  values.seeds = list.empty() ? GeneralValues().seeds : parse_numbers(list);
}

void set_contracts(GeneralValues& values, const std::string& list, Includers /*unused*/) {
  values.contracts.clear();
  for (const std::string& text : split(list, ',')) {
    Contract().apply(values.contracts.emplace_back(parse_settings(text)));
  }
}

void set_required(GeneralValues& values, const std::string& list, Includers /*unused*/) {
  values.required.clear();
  if (list.empty()) return;
  for (const std::string& text : split(list, ',')) {
    values.required.push_back(Requirement::parse(text));
  }
}

void add_load(GeneralValues& values, const std::string& text, Includers includers) {
  if (text.empty()) return values.loads.clear();
  const size_t equals = text.find('=');
  if (equals == std::string::npos) throw InputError("expected TENSOR=PATH, got '{}'", text);
  const TensorSource source = TensorSource::parse(text.substr(equals + 1));
  const FoundFile file = find_file(source.path, includers);
  values.loads[text.substr(0, equals)] = {file.path + source.suffix, file.name + source.suffix};
}

void add_sweep(GeneralValues& values, const std::string& text, Includers /*unused*/) {
  if (text.empty()) return values.sweep.clear();
  add_variables(values.sweep, text);
}

// regcomp copies what + and {N} repeat, so repeats of repeats take exponential memory.
void check_repeats(const std::string& pattern) {
  constexpr double max_copies = 1000;
  double copies = 1;
  for (size_t i = 1; i < pattern.size(); ++i) {
    const bool is_nested = std::string_view(")+*?}").contains(pattern[i - 1]);
    if (pattern[i] == '+' && is_nested) copies *= 2;
    if (pattern[i] != '{') continue;
    double most = 0;
    double count = 0;
    for (; i + 1 < pattern.size() && pattern[i + 1] != '}'; ++i) {
      const char digit = pattern[i + 1];
      count = digit >= '0' && digit <= '9' ? 10 * count + (digit - '0') : 0;
      most = std::max(most, count);
    }
    copies *= std::max(most, 1.0) + (pattern[i] == ',' ? 1 : 0);
  }
  if (copies > max_copies) throw InputError("its repeats multiply to more than {}", max_copies);
}

void set_match(GeneralValues& values, const std::string& text, Includers /*unused*/) {
  values.matches = nullptr;
  if (text.empty()) return;
  check_repeats(text);
  auto compiled = std::make_unique<regex_t>();
  if (const int error = regcomp(compiled.get(), text.c_str(), REG_EXTENDED | REG_NOSUB)) {
    std::array<char, 128> message{};
    regerror(error, compiled.get(), message.data(), message.size());
    throw InputError("'{}' is not a regular expression: {}", text, message.data());
  }
  const std::shared_ptr<regex_t> pattern(compiled.release(), [](regex_t* regex) {
    regfree(regex);
    delete regex;
  });
  values.matches = [pattern](const std::string& problem) {
    return regexec(pattern.get(), problem.c_str(), 0, nullptr, 0) == 0;
  };
}

void set_engine(GeneralValues& values, const std::string& text, Includers /*unused*/) {
  // A device's index is for the backend's own settings.
  values.needs_gpu = !text.empty() && parse_choice(split(text, ':')[0], {"cpu", "gpu"}) == "gpu";
}

void set_mode(GeneralValues& values, const std::string& text, Includers /*unused*/) {
  values.mode = text.empty() ? "C" : parse_flags(text, "CLPFSBRI");
}

void set_buffer_prefix(GeneralValues& values, const std::string& text, Includers /*unused*/) {
  values.buffer_prefix = text;
}

template <KernelFilter KernelFilters::* scope, bool are_wanted>
void set_kernels(GeneralValues& values, const std::string& list, Includers /*unused*/) {
  std::vector<std::string> parts = split(list, ',');
  std::erase(parts, "");
  values.kernels.*scope = {std::move(parts), are_wanted};
}

constexpr std::array<GeneralOption, 15> general_option_table{{
    {"backend", "NAME[:key=value...]",
     "A list of backends, plugins or Python files (default: onednn)", set_backends, true},
    {"fill", "NAME[:key=value...]", "A list of fills (default: the problem's standard ones)",
     set_fills},
    {"seed", "N", "A list of seeds, or a range such as 1..20 (default: 1)", set_seeds},
    {"require", "PROPERTY,...",
     "exact[:OUTPUT], position-invariant, batch-invariant, thread-invariant, deterministic",
     set_required},
    {"contract", "key=value[:...]", "Changes the backend's contract (docs/verdict.md)",
     set_contracts},
    {"load", "TENSOR=PATH[:NAME]", "Takes an input from a .npy or safetensors file (docs/data.md)",
     add_load},
    {"sweep", "K=FIRST..LAST[+STEP]", "Values for a variable in the shapes; once for each variable",
     add_sweep},
    {"match", "REGEX", "Keeps the problems whose options and descriptor match", set_match},
    {"mode", "C|L", "L lists the cases and runs none", set_mode, true},
    {"engine", "cpu|gpu", "gpu skips a case on a backend that runs on the CPU", set_engine, true},
    {"skip-impl", "TEXT,...", "Skips a case whose kernel has one of these in its name",
     set_kernels<&KernelFilters::local, false>},
    {"impl", "TEXT,...", "Skips a case whose kernel has none of these in its name",
     set_kernels<&KernelFilters::local, true>},
    {"global-skip-impl", "TEXT,...", "As --skip-impl, but no --reset or --skip-impl changes it",
     set_kernels<&KernelFilters::global, false>},
    {"global-impl", "TEXT,...", "The same for --impl", set_kernels<&KernelFilters::global, true>},
    {"buffer-prefix", "", "", set_buffer_prefix},
}};

}  // namespace

std::vector<std::string> parse_backends(std::string_view list) {
  std::vector<std::string> backends;
  for (const std::string& text : split(list, ',')) {
    Spec backend = Spec::parse(text.empty() ? default_backend : text);
    std::error_code unreported;
    if (backend.name.ends_with(".py")) {
      backend.settings.emplace(backend.settings.begin(), "file", backend.name);
      backend.name = "python";
    } else if (backend.name.find_first_of("/.") == std::string::npos &&
               !std::filesystem::is_regular_file(backend.name, unreported)) {
      backend.name = lowercase(backend.name);
    }
    backends.push_back(backend.text());
  }
  return backends;
}

std::span<const GeneralOption> general_options() { return general_option_table; }

const GeneralOption* find_general_option(std::string_view name) {
  for (const GeneralOption& option : general_option_table) {
    if (is_same_option(option.name, name)) return &option;
  }
  return nullptr;
}

bool is_ignored_option(std::string_view name) {
  static constexpr std::array<std::string_view, 25> ignored{"allow-enum-tags-only",
                                                            "attr-deterministic",
                                                            "attr-same-pd-check",
                                                            "attr-scratchpad",
                                                            "canonical",
                                                            "check-alg",
                                                            "check-ref-impl",
                                                            "cold-cache",
                                                            "cpu-isa-hints",
                                                            "ctx-exe",
                                                            "ctx-init",
                                                            "debug-check-ws",
                                                            "execution-mode",
                                                            "fast-ref",
                                                            "fix-times-per-prb",
                                                            "max-ms-per-prb",
                                                            "mem-check",
                                                            "memory-kind",
                                                            "mode-modifier",
                                                            "num-streams",
                                                            "perf-template",
                                                            "repeats-per-prb",
                                                            "stream-kind",
                                                            "summary",
                                                            "verbose"};
  return std::ranges::any_of(ignored, [&](auto known) { return is_same_option(known, name); });
}

bool is_same_option(std::string_view a, std::string_view b) {
  const auto fold = [](unsigned char c) { return c == '_' ? '-' : std::tolower(c); };
  return std::ranges::equal(a, b, {}, fold, fold);
}

}  // namespace ulpgate
