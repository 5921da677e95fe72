#include "backends/common/backend.hpp"

#include <algorithm>

#include "backends/model/kernels.hpp"
#include "backends/model/plan.hpp"
#include "core/error.hpp"

namespace ulpgate::model {
namespace {

bool has_extent(const Graph& graph, int64_t extent) {
  return std::ranges::any_of(graph.tensors, [&](const Tensor& tensor) {
    return std::ranges::contains(tensor.dims, extent);
  });
}

// States no contract of its own: settings change what it computes, never what it is held to.
class Model : public backend::Backend {
 public:
  explicit Model(const Settings& settings) : setup_(Setup::parse(settings)) {}

  Settings describe() const override {
    std::vector<std::string> ops;
    for (const auto& [op, kernel] : kernels) ops.emplace_back(op);
    std::vector<std::string> types;
    for (const DType dtype : kernel_dtypes()) types.emplace_back(to_string(dtype));
    return {{"version", "model " ULPGATE_VERSION},
            {"ops", join(ops, ", ")},
            {"types", join(types, ", ")},
            {"settings", Setup::keys()},
            {"device", "cpu"},
            {"simulated", "true"}};
  }

  std::unique_ptr<backend::Plan> prepare(const Graph& graph) override {
    if (!setup_.whole && graph.nodes.size() > 1) {
      throw Unsupported("whole=false takes one node at a time, got {}", graph.nodes.size());
    }
    Setup setup = setup_;
    const bool is_in_reach = setup.size == 0 || has_extent(graph, setup.size);
    if (!is_in_reach || ++graphs_in_reach_ % setup.every != 0) setup.arithmetic.fault.reset();
    return make_plan(graph, setup, history_);
  }

 private:
  const Setup setup_;
  History history_;
  int64_t graphs_in_reach_ = 0;
};

}  // namespace
}  // namespace ulpgate::model

namespace ulpgate::backend {

const char* const plugin_name = "model";

std::unique_ptr<Backend> open_backend(const Settings& settings) {
  return std::make_unique<model::Model>(settings);
}

}  // namespace ulpgate::backend
