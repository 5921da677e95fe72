#pragma once

#include <string>
#include <string_view>

// What each fuzz target defines, and what it can use.
namespace ulpgate::fuzz {

// May throw InputError or Unsupported. Any other way out is a finding.
void run_target(std::string_view input);

// Writes a file in a folder that lasts as long as the process, and returns its path.
std::string scratch_file(std::string_view name, std::string_view contents);

// Ends the process, as a finding, unless the claim holds.
void require(bool holds, std::string_view claim);

}  // namespace ulpgate::fuzz
