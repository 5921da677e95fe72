#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "drivers/grammar/files.hpp"
#include "drivers/grammar/sweep.hpp"
#include "harness/case.hpp"

namespace ulpgate {

constexpr std::string_view default_backend = "onednn";

// The value of --backend, each entry as a repro spells it. Throws InputError.
std::vector<std::string> parse_backends(std::string_view list);

// --impl or --skip-impl, whichever came last.
struct KernelFilter {
  std::vector<std::string> parts;  // Of a kernel's name
  bool are_wanted = false;
};

// These keep benchdnn's scope: both outlast a batch file, and --reset clears only `local`.
struct KernelFilters {
  KernelFilter local;
  KernelFilter global;

  const KernelFilter& active() const { return global.parts.empty() ? local : global; }
};

// The values of the sticky options that every driver has.
struct GeneralValues {
  std::vector<std::string> backends{std::string(default_backend)};
  std::vector<Spec> fills{Spec()};  // One without a name stands for the default fills
  std::vector<int64_t> seeds{default_seed};
  std::vector<Settings> contracts{Settings()};
  std::vector<Requirement> required;
  std::map<std::string, FoundFile> loads;  // By tensor
  Sweep sweep;
  std::function<bool(const std::string&)> matches;  // Empty without --match
  KernelFilters kernels;
  bool needs_gpu = false;
  std::string mode = "C";
  std::string buffer_prefix;
};

struct GeneralOption {
  std::string_view name;
  std::string_view value_form;
  std::string_view help;
  // An empty value restores the default. `includers` are for find_file. Throws InputError.
  void (*set)(GeneralValues& values, const std::string& value,
              std::span<const std::string> includers);
  bool outlasts_reset = false;  // When it is given on the command line
};

std::span<const GeneralOption> general_options();
const GeneralOption* find_general_option(std::string_view name);

// Whether it is one of benchdnn's options that have no bearing on correctness.
bool is_ignored_option(std::string_view name);

// Whatever their case, and taking '-' and '_' as the same.
bool is_same_option(std::string_view a, std::string_view b);

}  // namespace ulpgate
