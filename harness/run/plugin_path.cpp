#include "harness/run/plugin_path.hpp"

#include <fstream>
#include "core/error.hpp"
#include "core/text.hpp"

namespace ulpgate {

namespace fs = std::filesystem;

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

fs::path find_plugin(const std::string& name) {
  const bool is_path = name.contains('/') || name.ends_with(".so");
  fs::path path = is_path ? fs::absolute(name) : installed_folder("lib") / (name + ".so");
  std::error_code error;
  if (fs::is_regular_file(path, error)) return path;
  if (is_path) throw InputError("found no plugin at '{}'", name);

  std::vector<std::string> names;
  for (const BundledBackend& backend : bundled_backends()) {
    if (backend.name == name)
      throw InputError("backend {} is not built: {}", name, backend.how_to_get);
    names.push_back(backend.name);
  }
  throw InputError("unknown backend '{}'; expected {} or a plugin's path", name, join(names, ", "));
}

}  // namespace ulpgate
