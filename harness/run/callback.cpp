#include "harness/run/callback.hpp"

namespace ulpgate {
namespace {

class CallbackKernel : public Kernel {
 public:
  CallbackKernel(const Graph& graph, const KernelCallback& callback)
      : Kernel(graph), callback_(callback) {}

  Values run(Values inputs, const Values& /*old_outputs*/) override {
    return callback_(graph(), inputs);
  }

 private:
  const KernelCallback& callback_;
};

class CallbackBackend : public Backend {
 public:
  CallbackBackend(BackendInfo info, KernelCallback callback) : callback_(std::move(callback)) {
    info_ = std::move(info);
  }

  std::unique_ptr<Kernel> prepare(const Graph& graph) override {
    return std::make_unique<CallbackKernel>(graph, callback_);
  }

 private:
  KernelCallback callback_;
};

}  // namespace

std::unique_ptr<Backend> callback_backend(BackendInfo info, KernelCallback callback) {
  return std::make_unique<CallbackBackend>(std::move(info), std::move(callback));
}

}  // namespace ulpgate
