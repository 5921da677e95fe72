#include "backends/python/bridge/bridge.hpp"
#include "backends/python/bridge/interpreter.hpp"

namespace ulpgate::backend {

const char* const plugin_name = "torch";

std::unique_ptr<Backend> open_backend(const Settings& settings) {
  return python::open_bridge(python::plugin_folder() + "/python/torch_kernels.py", settings);
}

}  // namespace ulpgate::backend
