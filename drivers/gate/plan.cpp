#include "drivers/gate/plan.hpp"

#include <algorithm>

#include "core/error.hpp"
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
  read_arguments(arguments_, texts_, [&](const Selection& selection) {
    const GeneralValues& general = selection.general;
    only_lists_ = only_lists_ || general.mode == "L";
    compares_backends_ = compares_backends_ || general.backends.size() > 1;
    for_each_case(selection, [&](const PlannedCase& planned) {
      ++place_.cases;
      digest.add(planned.words);
      if (shard.count > 1) {
        costs.push_back(planned.test == nullptr ? 1 : estimated_cost(planned.test->graph));
      }
      if (std::ranges::count(backends_, planned.backend) == 0) backends_.push_back(planned.backend);
    });
  });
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

void Plan::visit(size_t first, const std::function<void(size_t, PlannedCase&)>& visit) {
  size_t number = 0;
  size_t wanted = next_own(first);
  if (wanted == all_cases()) return;
  read_arguments(arguments_, texts_, [&](const Selection& selection) {
    for_each_case(selection, [&](PlannedCase& planned) {
      if (number++ != wanted) return;
      visit(wanted, planned);
      wanted = next_own(number);
    });
  });
}

}  // namespace ulpgate
