#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/contract.hpp"
#include "core/graph.hpp"
#include "harness/memory/tensor_data.hpp"

namespace ulpgate {

struct BackendInfo {
  std::string name;
  std::string version;
  std::string ops;
  std::string types;
  std::string settings;
  bool on_gpu = false;
  bool simulated = false;
  // An export does not: it holds whole graphs only, each run once on inputs fixed beforehand.
  bool runs_on_demand = true;
  MemoryNeeds memory;
  Contract contract;
};

// A graph that a backend has agreed to run. It must outlive neither that graph nor the backend.
class Kernel {
 public:
  explicit Kernel(const Graph& graph) : offered_(graph) {}
  virtual ~Kernel() = default;
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;

  // With its inputs in the layouts that the backend asked for.
  const Graph& graph() const { return relaid_ ? *relaid_ : offered_; }
  const std::string& implementation() const { return implementation_; }
  // Such as "wei as BA16a64b".
  const std::string& asked_layouts() const { return asked_layouts_; }
  // Those that the backend does not compute, in rising order. None is a node's dst.
  const std::vector<TensorId>& omitted_outputs() const { return omitted_outputs_; }

  // Returns `inputs` with the outputs added. Those start as `old_outputs` has them, or as poison
  // if it is empty. Throws Unsupported, as it does if an output is omitted, or KernelError.
  virtual Values run(Values inputs, const Values& old_outputs) = 0;

 protected:
  const Graph& offered_;
  std::optional<Graph> relaid_;
  std::string implementation_;
  std::string asked_layouts_;
  std::vector<TensorId> omitted_outputs_;
};

// All that the harness knows of what it tests, be that a plugin, an export or a callback.
class Backend {
 public:
  Backend() = default;
  virtual ~Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;

  const BackendInfo& info() const { return info_; }
  // Throws Unsupported or KernelError.
  virtual std::unique_ptr<Kernel> prepare(const Graph& graph) = 0;

 protected:
  BackendInfo info_;
};

}  // namespace ulpgate
