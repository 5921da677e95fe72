#include "cli/list_backends.hpp"

#include "core/error.hpp"
#include "drivers/grammar/general_options.hpp"
#include "harness/report/table.hpp"
#include "harness/run/plugin_path.hpp"
#include "harness/supervise/worker.hpp"

namespace ulpgate {
namespace {

Table describe_backend(const std::string& backend, const WorkerOptions& options) {
  Worker worker(backend, options);
  try {
    const BackendInfo info = worker.wait_until_open();
    worker.dismiss();
    Table rows{{"version:", info.version},
               {"device:", info.simulated ? "a simulation" : (info.on_gpu ? "gpu" : "cpu")},
               {"ops:", info.ops},
               {"types:", info.types},
               {"settings:", info.settings},
               {"contract:", to_string(info.contract.settings())}};
    std::erase_if(rows, [](const auto& row) { return row.back().empty(); });
    return rows;
  } catch (const InputError& error) {
    return {{"not ready:", error.what()}};
  }
}

}  // namespace

std::string list_backends(const std::optional<std::string>& list, const WorkerOptions& options) {
  std::vector<std::string> backends;
  for (const BundledBackend& backend : bundled_backends()) backends.push_back(backend.name);
  if (list) backends = parse_backends(*list);
  std::string text;
  for (const std::string& backend : backends) {
    text += backend + "\n" + format_table(describe_backend(backend, options), 2, "  ");
  }
  return text;
}

}  // namespace ulpgate
