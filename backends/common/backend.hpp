#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/graph.hpp"
#include "core/text.hpp"
#include "ulpgate/backend.h"

// The C interface in C++ dress, for the bundled backends. Throw Unsupported to skip a case, and
// any other exception to fail it or to refuse a setting.
namespace ulpgate::backend {

struct Memory {
  std::byte* data;  // nullptr for an inner tensor
  int fd;
  int64_t fd_offset;
};

class Plan {
 public:
  virtual ~Plan() = default;
  virtual std::string implementation() const = 0;
  // Inputs by name, each with the tag of the layout in which run() is to get it.
  virtual Settings layouts() const { return {}; }
  // The names of the outputs that the library does not compute.
  virtual std::vector<std::string> omitted_outputs() const { return {}; }
  // `memory` is indexed by TensorId.
  virtual void run(std::span<const Memory> memory) = 0;
};

class Backend {
 public:
  virtual ~Backend() = default;
  // The keys are those of ulpgate_backend::describe.
  virtual Settings describe() const = 0;
  virtual Settings contract() const { return {}; }
  // `graph` outlives the plan.
  virtual std::unique_ptr<Plan> prepare(const Graph& graph) = 0;
};

// The contract of a library that adds with the CPU's own instructions. Those of x86-64 round to
// nearest, its bf16 dot products included. Arm's bf16 dot products may round to odd.
inline Settings cpu_contract() {
#ifdef __x86_64__
  return {{"acc-rounding", "nearest"}};
#else
  return {};
#endif
}

// Each backend defines these two, and linking backends/common exports it as a plugin.
extern const char* const plugin_name;
std::unique_ptr<Backend> open_backend(const Settings& settings);

}  // namespace ulpgate::backend
