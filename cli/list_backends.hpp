#pragma once

#include <optional>
#include <string>

#include "harness/supervise/protocol.hpp"

namespace ulpgate {

// Describes the backends of --backend's list, or else the bundled ones. Each is
// opened in a process of its own.
std::string list_backends(const std::optional<std::string>& list, const WorkerOptions& options);

}  // namespace ulpgate
