#include "cli/gate/launcher.hpp"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <utility>

#include "core/error.hpp"
#include "core/naming.hpp"
#include "core/text.hpp"

namespace ulpgate {
namespace {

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
  return naming(name, [&] {
    if (const int64_t value = parse_integer(text); value >= 0 && value <= INT32_MAX) return value;
    throw InputError("it is out of range");
  });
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

}  // namespace

Shard shard_of_environment() {
  const auto* launcher = std::ranges::find_if(launchers, [](const Launcher& one) {
    // An sbatch script's own shell has Slurm's variables too, though it is alone.
    const bool is_script =
        !one.is_mpi && variable("SLURM_TASK_PID") && !variable("SLURM_STEP_NUM_TASKS");
    return variable(one.rank) && variable(one.size) && !is_script;
  });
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

}  // namespace ulpgate
