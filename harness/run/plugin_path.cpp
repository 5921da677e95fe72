#include "harness/run/plugin_path.hpp"

#include <algorithm>
#include <fstream>

#include "core/text.hpp"
#include "harness/files/text_file.hpp"
#include "harness/usage_error.hpp"

namespace ulpgate {
namespace {

namespace fs = std::filesystem;

bool is_path(const std::string& name) { return name.contains('/') || name.ends_with(".so"); }

fs::path bundled_path(const std::string& name) { return installed_folder("lib") / (name + ".so"); }

}  // namespace

std::vector<BundledBackend> bundled_backends() {
  std::vector<BundledBackend> backends;
  std::ifstream list(installed_folder("lib") / "bundled.txt");
  for (BundledBackend next; std::getline(list >> next.name >> std::ws, next.how_to_get);) {
    backends.push_back(next);
  }
  return backends;
}

fs::path installed_folder(std::string_view kind) {
  const fs::path program_folder = fs::read_symlink("/proc/self/exe").parent_path();
  const fs::path in_build_tree = program_folder / kind / "ulpgate";
  return fs::exists(in_build_tree) ? in_build_tree
                                   : program_folder.parent_path() / kind / "ulpgate";
}

void check_backend_name(const std::string& name) {
  std::error_code error;
  if (is_path(name) || fs::exists(bundled_path(name), error) || fs::is_regular_file(name, error))
    return;
  std::vector<std::string> names;
  for (const BundledBackend& backend : bundled_backends()) names.push_back(backend.name);
  if (std::ranges::contains(names, name)) return;
  throw UsageError("unknown backend '{}'; expected {}, a plugin's path or a Python file", name,
                   join(names, ", "));
}

fs::path find_plugin(const std::string& name) {
  check_backend_name(name);
  std::error_code error;
  if (!is_path(name) && fs::exists(bundled_path(name), error)) return bundled_path(name);
  for (const BundledBackend& backend : bundled_backends()) {
    if (backend.name == name)
      throw InputError("backend {} is not built: {}", name, backend.how_to_get);
  }
  if (const std::string obstacle = obstacle_to_reading(name); !obstacle.empty())
    throw InputError("{}", obstacle);
  if (!fs::exists(name, error)) throw InputError("found no plugin at '{}'", name);
  return fs::absolute(name);
}

}  // namespace ulpgate
