#include "cli/gate/shard.hpp"

#include <algorithm>
#include <filesystem>
#include <functional>
#include <numeric>
#include <queue>
#include <thread>
#include <utility>

#include "cli/gate/launcher.hpp"
#include "core/error.hpp"
#include "core/naming.hpp"
#include "core/text.hpp"
#include "harness/supervise/interrupt.hpp"

namespace ulpgate {
namespace {

// Ranks start together, so by then each has opened its reports.
constexpr std::chrono::seconds time_to_start{3};

// Equal costs are dealt in this order. In their own, a shard could get every case of one backend.
uint32_t scrambled(uint32_t index) {
  index *= 0x9E3779B1;
  return (index ^ (index >> 15)) * 0x85EBCA6B;
}

}  // namespace

Shard Shard::parse(const std::string& text) {
  if (text.empty()) return {};
  return naming("--shard=" + text, [&] {
    const std::vector<std::string> halves = split(text, '/');
    Shard shard{.index = 0};
    if (lowercase(text) == "auto") shard = shard_of_environment();
    if (halves.size() == 2) shard = {parse_integer(halves[0]), parse_integer(halves[1])};
    if (shard.index < 1 || shard.index > shard.count) {
      throw InputError("expected auto, or I/N with I from 1 to N");
    }
    if (shard.count > max_shards) throw InputError("a run has at most {} shards", max_shards);
    return shard;
  });
}

ReportOptions Shard::with_own_files(ReportOptions options) const {
  if (!is_automatic) return options;
  for (std::string* text :
       {&options.json_path, &options.junit_path, &options.markdown_path, &options.html_path}) {
    if (text->empty() || is_stream(*text)) continue;
    std::filesystem::path path = *text;
    *text = path.replace_filename(fmt::format("{}.{}-of-{}{}", path.stem().string(), index, count,
                                              path.extension().string()));
  }
  return options;
}

std::vector<bool> Shard::deal(std::span<const float> costs) const {
  std::vector<uint32_t> order(costs.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(),
                    [&](uint32_t at) { return std::pair(costs[at], scrambled(at)); });
  using Load = std::pair<double, int64_t>;
  std::priority_queue<Load, std::vector<Load>, std::greater<>> loads;
  for (int64_t shard = 1; shard <= count; ++shard) loads.emplace(0, shard);
  std::vector<bool> is_own(costs.size());
  for (const uint32_t at : order) {
    const auto [load, shard] = loads.top();
    loads.pop();
    loads.emplace(load + costs[at], shard);
    is_own[at] = shard == index;
  }
  return is_own;
}

void Shard::wait_for_other_ranks(const ReportOptions& options,
                                 std::chrono::steady_clock::time_point opened) const {
  if (ranks == 1 || options.paths().empty()) return;
  const auto wait_while = [](auto holds) {
    for (; holds(); std::this_thread::sleep_for(std::chrono::milliseconds(50))) {
      Interrupt::throw_if_noted();
    }
  };
  Shard other = *this;
  for (other.index = first_rank_shard; other.index < first_rank_shard + ranks; ++other.index) {
    if (other.index == index) continue;
    const std::vector<std::string> paths = other.with_own_files(options).paths();
    const auto is_writing = [&] { return std::ranges::any_of(paths, is_being_written); };
    wait_while(
        [&] { return !is_writing() && std::chrono::steady_clock::now() < opened + time_to_start; });
    wait_while(is_writing);
  }
}

}  // namespace ulpgate
