#pragma once

#include "cli/gate/shard.hpp"

namespace ulpgate {

// This process's shard, from the variables that MPI or Slurm set. Throws InputError without them.
Shard shard_of_environment();

}  // namespace ulpgate
