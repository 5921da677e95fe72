#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "backends/common/threads.hpp"
#include "backends/onednn/names.hpp"

namespace ulpgate::onednn {

// A tensor of the graph, or a temporary, as a primitive is to see it.
struct Operand {
  Desc desc;
  Dims dims;
  DType dtype;
  TensorId tensor = 0;
  dnnl::memory temporary;  // Where set, the memory in place of `tensor`'s

  // The same memory with other dims, or nothing if the layout does not allow that.
  std::optional<Operand> reshaped(const Dims& to) const;
  // With leading axes of extent 1.
  Operand with_rank(size_t rank) const;
  // Axis i of the result is axis order[i].
  Operand permuted(const Dims& order) const;
};

Operand operand_of(const Graph& graph, TensorId id);
Operand temporary(const Dims& dims, DType dtype, const Layout& layout);

// By DNNL_ARG_*.
using Arguments = std::map<int, Operand>;

// Primitives that run one after the other. Mostly there is one; reorders join it where it cannot
// take an operand as it is, and the name lists them.
class Program {
 public:
  void add(const KernelDesc& kernel, Arguments arguments, const std::string& prefix = "");
  void add_reorder(const Operand& from, const Operand& to, const Attributes& attributes = {});
  // `operand` itself if it has this type and layout, or else a copy that has.
  Operand converted(const Operand& operand, DType dtype, const Layout& layout);
  // The same for a descriptor that a primitive chose. Nothing if no reorder leads there.
  std::optional<Operand> packed(const Operand& operand, const Desc& desc);

  // Has ulpgate bring an input in this layout.
  void ask_for(const Tensor& input, const std::string& tag) {
    layouts_.emplace_back(input.name, tag);
  }

  // That of the last primitive, for a later one to read.
  const Operand& workspace() const { return steps_.back().arguments.at(DNNL_ARG_WORKSPACE); }

  backend::NamedKernel finish() &&;

 private:
  struct Step {
    dnnl::primitive primitive;
    Arguments arguments;
    std::shared_ptr<void> own_memory;  // Of its workspace, or of what it packs
  };
  std::vector<Step> steps_;
  std::vector<std::string> names_;
  Settings layouts_;
};

}  // namespace ulpgate::onednn
