#include "drivers/gate/shard.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <numeric>
#include <optional>
#include <queue>
#include <thread>
#include <utility>

#include "core/error.hpp"
#include "core/text.hpp"
#include "harness/supervise/interrupt.hpp"

namespace ulpgate {
namespace {

// Ranks start together, so by then each has opened its reports.
constexpr std::chrono::seconds time_to_start{3};

struct Launcher {
  const char* rank;
  const char* size;
  bool is_mpi;
};

// mpirun in a Slurm job passes Slurm's variables on, so its own come first.
constexpr Launcher launchers[] = {{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", true},
                                  {"PMI_RANK", "PMI_SIZE", true},
                                  {"SLURM_PROCID", "SLURM_NTASKS", false}};

std::optional<int64_t> variable(const char* name) {
  const char* text = std::getenv(name);
  if (text == nullptr || *text == '\0') return std::nullopt;
  try {
    if (const int64_t value = parse_integer(text); value >= 0 && value <= INT32_MAX) return value;
    throw InputError("it is out of range");
  } catch (const InputError& error) {
    throw InputError("{}: {}", name, error.what());
  }
}

// This job's place in a Slurm array, from 0, and the array's size.
std::optional<std::pair<int64_t, int64_t>> place_in_array() {
  const std::optional<int64_t> id = variable("SLURM_ARRAY_TASK_ID");
  const std::optional<int64_t> count = variable("SLURM_ARRAY_TASK_COUNT");
  if (!id || !count) return std::nullopt;
  const int64_t first = variable("SLURM_ARRAY_TASK_MIN").value_or(0);
  const int64_t step = std::max<int64_t>(1, variable("SLURM_ARRAY_TASK_STEP").value_or(1));
  const int64_t last = first + (*count - 1) * step;
  if (*id < first || *id > last || variable("SLURM_ARRAY_TASK_MAX").value_or(last) != last) {
    throw InputError("the job array is not one range; give each job its own --shard=I/N");
  }
  return std::pair((*id - first) / step, *count);
}

Shard shard_of_environment() {
  const auto* launcher = std::ranges::find_if(
      launchers, [](const Launcher& one) { return variable(one.rank) && variable(one.size); });
  const auto array = place_in_array();
  const bool is_launched = launcher != std::end(launchers);
  if (!is_launched && !array) {
    throw InputError(
        "found no rank in the environment; start ulpgate with mpirun, srun or sbatch --array");
  }
  const int64_t rank = is_launched ? *variable(launcher->rank) : 0;
  const int64_t size = is_launched ? *variable(launcher->size) : 1;
  if (rank >= size) throw InputError("{} is not below {}", launcher->rank, launcher->size);
  const auto [job, jobs] = array.value_or(std::pair(0, 1));
  return {job * size + rank + 1, jobs * size, true, job * size + 1,
          is_launched && launcher->is_mpi ? size : 1};
}

// Equal costs are dealt in this order. In their own, a shard could get every case of one backend.
uint32_t scrambled(uint32_t index) {
  index *= 0x9E3779B1;
  return (index ^ (index >> 15)) * 0x85EBCA6B;
}

}  // namespace

Shard Shard::parse(const std::string& text) {
  if (text.empty()) return {};
  try {
    const std::vector<std::string> halves = split(text, '/');
    Shard shard{.index = 0};
    if (lowercase(text) == "auto") shard = shard_of_environment();
    if (halves.size() == 2) shard = {parse_integer(halves[0]), parse_integer(halves[1])};
    if (shard.index < 1 || shard.index > shard.count) {
      throw InputError("expected auto, or I/N with I from 1 to N");
    }
    if (shard.count > max_shards) throw InputError("a run has at most {} shards", max_shards);
    return shard;
  } catch (const InputError& error) {
    throw InputError("--shard={}: {}", text, error.what());
  }
}

ReportOptions Shard::with_own_files(ReportOptions options) const {
  if (!is_automatic) return options;
  for (std::string* text :
       {&options.json_path, &options.junit_path, &options.markdown_path, &options.html_path}) {
    std::error_code error;
    if (text->empty() || text->starts_with("/dev/std") || std::filesystem::is_other(*text, error))
      continue;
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
