#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/contract.hpp"
#include "core/graph.hpp"
#include "core/text.hpp"
#include "harness/memory/tensor_data.hpp"
#include "ulpgate/backend.h"

namespace ulpgate {

struct BackendInfo {
  std::string name;
  std::string version;
  std::string ops;
  std::string types;
  std::string settings;
  bool on_gpu = false;
  bool simulated = false;
  bool needs_shared_memory = false;
  size_t alignment = 1;
  Contract contract;
};

// Where one tensor lies during a run.
struct Binding {
  std::byte* data = nullptr;
  int fd = -1;
  int64_t fd_offset = 0;
};

// Told `true` before each call into the backend and `false` after it, so that only the backend's
// time counts towards a time-out, and only its crashes are blamed on it.
using CallWatcher = std::function<void(bool inside)>;

// Stands for hardware that is out of reach: returns the inputs of a graph with its outputs added.
using OfflineKernel = std::function<Values(const Graph& graph, const Values& inputs)>;

// An opened backend, seen through the C interface.
class Plugin {
 public:
  // A graph that the backend has agreed to run. It must outlive neither that nor its Plugin.
  class Plan {
   public:
    Plan(Plugin& plugin, const Graph& graph);
    ~Plan();
    Plan(const Plan&) = delete;
    Plan& operator=(const Plan&) = delete;

    const Plugin& plugin() const { return plugin_; }
    // With its inputs in the layouts that the backend asked for.
    const Graph& graph() const { return relaid_ ? *relaid_ : offered_; }
    const std::string& implementation() const { return implementation_; }
    // Such as "wei as BA16a64b".
    const std::string& asked_layouts() const { return asked_layouts_; }
    // Those that the backend does not compute, in rising order. None is a node's dst.
    const std::vector<TensorId>& omitted_outputs() const { return omitted_outputs_; }
    // One binding per tensor. Throws Unsupported, as it does if an output is omitted, or
    // KernelError.
    void run(std::span<const Binding> bindings);

   private:
    class CGraph;
    void take_layouts(const Settings& words);
    void take_omissions(const Settings& words);
    void release();

    Plugin& plugin_;
    const Graph& offered_;
    std::optional<Graph> relaid_;
    std::unique_ptr<CGraph> graph_;
    void* handle_ = nullptr;
    std::string implementation_;
    std::string asked_layouts_;
    std::vector<TensorId> omitted_outputs_;
  };

  // `spec.name` is a bundled backend or a plugin's path. Throws InputError.
  Plugin(const Spec& spec, CallWatcher watcher);
  explicit Plugin(OfflineKernel kernel);
  ~Plugin();
  Plugin(const Plugin&) = delete;
  Plugin& operator=(const Plugin&) = delete;

  const BackendInfo& info() const { return info_; }
  // Such a backend has run whole graphs only, each once, on inputs that were fixed beforehand.
  bool is_offline() const { return offline_ != nullptr; }
  const OfflineKernel& offline_kernel() const { return offline_; }
  // Throws Unsupported or KernelError.
  std::unique_ptr<Plan> prepare(const Graph& graph) { return std::make_unique<Plan>(*this, graph); }

 private:
  template <class Call>
  Spec call(const Call& into_backend);

  ulpgate_backend table_{};
  void* state_ = nullptr;
  CallWatcher watcher_;
  BackendInfo info_;
  OfflineKernel offline_;
};

}  // namespace ulpgate
