#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace ulpgate {

struct BundledBackend {
  std::string name;
  std::string how_to_get;  // Shown where it is not built
};

// From the list that lies beside the plugins, built or not.
std::vector<BundledBackend> bundled_backends();

// Where the plugins ("lib") or the inputs and cases ("share") lie, built or installed.
std::filesystem::path installed_folder(std::string_view kind);

// Throws UsageError if `name` is no bundled backend, no path and no file.
void check_backend_name(const std::string& name);

// The shared library of a bundled backend, or else the file `name`. Throws InputError.
std::filesystem::path find_plugin(const std::string& name);

}  // namespace ulpgate
