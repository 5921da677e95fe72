#include "cli/gate/plan.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "harness/supervise/cost.hpp"
#include "harness/usage_error.hpp"

namespace ulpgate {
namespace {

constexpr uint32_t does_not_run = UINT32_MAX;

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
  std::vector<uint32_t> runs_on;  // By case, the index of its backend
  bool runs_some = false;
  read_arguments(arguments_, texts_, [&](const Selection& selection) {
    const GeneralValues& general = selection.general;
    (general.mode == "L" ? only_lists_ : runs_some) = true;
    if (!selection.driver->file_option.empty()) sources_.add_file(selection.descriptor);
    compares_backends_ = compares_backends_ || general.backends.size() > 1;
    for_each_case(selection, [&](const PlannedCase& planned) {
      ++place_.cases;
      digest.add(planned.words);
      if (shard.count > 1) {
        costs.push_back(planned.test == nullptr ? 1 : estimated_cost(planned.test->graph));
      }
      const uint32_t backend = index_of_backend(planned.backend);
      if (!only_lists_) runs_on.push_back(planned.test == nullptr ? does_not_run : backend);
      if (planned.test != nullptr) sources_.add_tensors(planned.test->graph);
    });
  });
  if (only_lists_ && runs_some && !asks_to_list(arguments_)) {
    throw InputError("a batch file's --mode=L would keep the run's other cases from running");
  }
  place_.id = fmt::format("{:016x}", digest.value);
  if (shard.count > 1) is_own_ = shard.deal(costs);
  last_runs_.assign(backends_.size(), all_cases());
  for (size_t number = next_own(0); number < all_cases(); number = next_own(number + 1)) {
    ++place_.shard_cases;
    if (!only_lists_ && runs_on[number] != does_not_run) last_runs_[runs_on[number]] = number;
  }
}

bool asks_to_list(std::span<const std::string> arguments) {
  return std::ranges::any_of(
      arguments, [](const std::string& word) { return is_same_option(word, "--mode=L"); });
}

void Plan::refuse_too_many() {
  double count = 0;
  read_arguments(arguments_, texts_, [&](const Selection& selection) {
    count += count_cases(selection);
    if (count > max_cases) {
      throw InputError("too many cases: {:.0f} up to here, and the limit is {}", count, max_cases);
    }
  });
  if (count > 0) return;
  if (texts_.by_path().empty()) throw UsageError("no problem was given; see ulpgate --help");
  throw InputError("no problem was given, on the command line or in its batch files");
}

uint32_t Plan::index_of_backend(const std::string& backend) {
  const size_t index = std::ranges::find(backends_, backend) - backends_.begin();
  if (index == backends_.size()) {
    backends_.push_back(backend);
    sources_.add_backend(backend);
  }
  return index;
}

std::vector<std::string> Plan::files() const {
  std::vector<std::string> paths = sources_.paths();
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
    planned.is_backends_last = last_runs_[index_of_backend(planned.backend)] == wanted;
    visit(wanted, planned);
    wanted = next_own(number);
  };
  read_arguments(arguments_, texts_, [&](const Selection& selection) {
    for_each_case(selection, visit_if_wanted, detail);
  });
}

}  // namespace ulpgate
