#include "cli/gate/plan.hpp"

#include <algorithm>
#include <filesystem>

#include "core/error.hpp"
#include "harness/files/tensor_source.hpp"
#include "harness/run/plugin_path.hpp"
#include "harness/supervise/cost.hpp"

namespace ulpgate {
namespace {

// FNV-1a, which is the same on every machine.
struct Digest {
  uint64_t value = 0xCBF29CE484222325;

  void add(std::span<const std::string> words) {
    const auto mix = [this](unsigned char byte) { value = (value ^ byte) * 0x100000001B3; };
    for (const std::string& word : words) {
      std::ranges::for_each(word, mix);
      mix(0);
    }
  }
};

}  // namespace

Plan::Plan(std::span<const std::string> arguments, const Shard& shard, size_t start)
    : arguments_(arguments), start_(start), place_{.shard = shard.index, .shards = shard.count} {
  refuse_too_many();
  Digest digest;
  std::vector<float> costs;
  bool runs_some = false;
  read_arguments(arguments_, texts_, [&](const Selection& selection) {
    const GeneralValues& general = selection.general;
    (general.mode == "L" ? only_lists_ : runs_some) = true;
    note_sources(selection);
    compares_backends_ = compares_backends_ || general.backends.size() > 1;
    for_each_case(selection, [&](const PlannedCase& planned) {
      ++place_.cases;
      digest.add(planned.words);
      if (shard.count > 1) {
        costs.push_back(planned.test == nullptr ? 1 : estimated_cost(planned.test->graph));
      }
      if (!std::ranges::contains(backends_, planned.backend)) note_backend(planned.backend);
    });
  });
  const auto asks_to_list = [](const std::string& word) {
    return is_same_option(word, "--mode=L");
  };
  if (only_lists_ && runs_some && std::ranges::none_of(arguments_, asks_to_list)) {
    throw InputError("a batch file's --mode=L would keep the run's other cases from running");
  }
  place_.id = fmt::format("{:016x}", digest.value);
  if (shard.count > 1) is_own_ = shard.deal(costs);
  for (size_t number = next_own(0); number < all_cases(); number = next_own(number + 1)) {
    ++place_.shard_cases;
  }
}

void Plan::refuse_too_many() {
  double count = 0;
  read_arguments(arguments_, texts_, [&](const Selection& selection) {
    count += count_cases(selection);
    if (count > max_cases) {
      throw InputError("too many cases: {:.0f} up to here, and the limit is {}", count, max_cases);
    }
  });
  if (count == 0) throw InputError("no problem was given; see ulpgate --help");
}

void Plan::note_sources(const Selection& selection) {
  if (!selection.driver->file_option.empty()) sources_.insert(selection.descriptor);
  for (const auto& [tensor, file] : selection.general.loads) {
    sources_.insert(TensorSource::parse(file.path).path);
  }
}

void Plan::note_backend(const std::string& backend) {
  backends_.push_back(backend);
  const Spec spec = Spec::parse(backend);
  std::vector<std::string> candidates{spec.name, installed_folder("lib") / (spec.name + ".so")};
  for (const auto& [key, value] : spec.settings) candidates.push_back(value);
  for (const std::string& path : candidates) {
    if (std::error_code error; std::filesystem::is_regular_file(path, error)) sources_.insert(path);
  }
}

std::vector<std::string> Plan::files() const {
  std::vector<std::string> paths(sources_.begin(), sources_.end());
  for (const auto& [path, text] : texts_.by_path()) paths.push_back(path);
  return paths;
}

RunPlace Plan::place_of(size_t number) const {
  RunPlace place = place_;
  place.number = static_cast<int64_t>(number);
  return place;
}

size_t Plan::next_own(size_t number) const {
  number = std::max(number, start_);
  while (number < is_own_.size() && !is_own_[number]) ++number;
  return std::min(number, all_cases());
}

void Plan::visit(size_t first, const std::function<void(size_t, PlannedCase&)>& visit,
                 Detail detail) {
  size_t number = 0;
  size_t wanted = next_own(first);
  if (wanted == all_cases()) return;
  const auto visit_if_wanted = [&](PlannedCase& planned) {
    if (number++ != wanted) return;
    visit(wanted, planned);
    wanted = next_own(number);
  };
  read_arguments(arguments_, texts_, [&](const Selection& selection) {
    for_each_case(selection, visit_if_wanted, detail);
  });
}

}  // namespace ulpgate
