#pragma once

#include <optional>
#include <string>

namespace ulpgate {

// Describes the backends of --backend's list, or else the bundled ones. Each is
// opened in a process of its own.
std::string list_backends(const std::optional<std::string>& list);

}  // namespace ulpgate
