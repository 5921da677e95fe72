#include "backends/common/settings.hpp"
#include "backends/eigen/kernels.hpp"

namespace ulpgate::eigen {
namespace {

backend::NamedKernel choose_kernel(const Graph& graph) {
  if (graph.nodes.size() > 1) throw Unsupported("Eigen runs one op at a time");
  const std::string& op = graph.nodes.front().op;
  if (op == "matmul") return prepare_matmul(graph);
  if (op == "reduce") return prepare_reduce(graph);
  if (op == "reorder" || op == "reshape" || op == "transpose") return prepare_shuffle(graph);
  throw Unsupported("the eigen backend has no {}", op);
}

class EigenBackend : public backend::Backend {
 public:
  // Eigen's products follow OpenMP's thread count.
  explicit EigenBackend(int thread_count) : threads_{thread_count} {}

  Settings describe() const override {
    return {{"version", fmt::format("Eigen {}.{}.{} ({})", EIGEN_WORLD_VERSION, EIGEN_MAJOR_VERSION,
                                    EIGEN_MINOR_VERSION, Eigen::SimdInstructionSetsInUse())},
            {"ops", "matmul, reduce, reorder, reshape, transpose"},
            {"types", "f32, f16, bf16"},
            {"settings", "threads=N"}};
  }

  // Eigen adds with plain float instructions, and rounds to half and bfloat16 to nearest even.
  Settings contract() const override { return {{"acc-rounding", "nearest"}}; }

  std::unique_ptr<backend::Plan> prepare(const Graph& graph) override {
    return backend::plan_on(threads_, choose_kernel(graph));
  }

 private:
  backend::ThreadCount threads_;
};

}  // namespace
}  // namespace ulpgate::eigen

namespace ulpgate::backend {

const char* const plugin_name = "eigen";

std::unique_ptr<Backend> open_backend(const Settings& settings) {
  return std::make_unique<eigen::EigenBackend>(SettingsReader(settings, {"threads"}).threads());
}

}  // namespace ulpgate::backend
