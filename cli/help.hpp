#pragma once

#include <span>
#include <string>

namespace ulpgate {

// The page of the first driver that `arguments` name, or else the general one.
std::string help_text(std::span<const std::string> arguments);

}  // namespace ulpgate
