#include "backends/python/bridge/bridge.hpp"
#include "core/error.hpp"

namespace ulpgate::backend {

const char* const plugin_name = "python";

std::unique_ptr<Backend> open_backend(const Settings& settings) {
  std::string file;
  Settings others;
  for (const auto& [key, value] : settings) {
    if (key == "file") {
      file = value;
    } else {
      others.emplace_back(key, value);
    }
  }
  if (file.empty()) throw InputError("it needs your kernels: --backend=python:file=kernels.py");
  return python::open_bridge(file, others);
}

}  // namespace ulpgate::backend
