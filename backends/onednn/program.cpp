#include "backends/onednn/program.hpp"

#include <sys/mman.h>

#include <new>
#include <unordered_map>

#include "core/error.hpp"

namespace ulpgate::onednn {
namespace {

// A kernel that overruns this faults at once. On the heap it would break some later case.
std::shared_ptr<void> guarded_memory(int64_t bytes) {
  constexpr int64_t alignment = 64;
  constexpr int64_t guard = 1 << 26;
  const int64_t usable = round_up(bytes, 1 << 16);
  void* start = mmap(nullptr, usable + guard, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  std::shared_ptr<void> mapping(start, [usable](void* at) { munmap(at, usable + guard); });
  if (mprotect(start, usable, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
  return {std::move(mapping), static_cast<std::byte*>(start) + usable - round_up(bytes, alignment)};
}

}  // namespace

const dnnl::engine& cpu_engine() {
  static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  return engine;
}

std::optional<Operand> Operand::reshaped(const Dims& to) const {
  if (to == dims) return *this;
  const Desc view = desc.reshape(to, /*allow_empty=*/true);
  if (is_empty(view)) return std::nullopt;
  return Operand{view, to, dtype, tensor, temporary};
}

Operand Operand::with_rank(size_t rank) const {
  Dims to(rank - dims.size(), 1);
  to.insert(to.end(), dims.begin(), dims.end());
  const std::optional<Operand> result = reshaped(to);
  if (!result) throw Unsupported("oneDNN cannot add an axis to this layout");
  return *result;
}

Operand Operand::permuted(const Dims& order) const {
  // oneDNN asks where each axis goes, not where it comes from.
  std::vector<int> destinations(order.size());
  for (size_t axis = 0; axis < order.size(); ++axis) {
    destinations[order[axis]] = static_cast<int>(axis);
  }
  return {desc.permute_axes(destinations), permute(dims, order), dtype, tensor, temporary};
}

Operand operand_of(const Graph& graph, TensorId id) {
  const Tensor& tensor = graph.tensors[id];
  return {desc_of(tensor.dims, tensor.dtype, tensor.layout), tensor.dims, tensor.dtype, id};
}

Operand temporary(const Dims& dims, DType dtype, const Layout& layout) {
  const Desc desc = desc_of(dims, dtype, layout);
  return {desc, dims, dtype, 0, dnnl::memory(desc, cpu_engine())};
}

void Program::add(const KernelDesc& kernel, Arguments arguments, const std::string& prefix) {
  std::shared_ptr<void> memory;
  if (const Desc workspace = kernel.workspace_desc();
      workspace.get_size() > 0 && !arguments.contains(DNNL_ARG_WORKSPACE)) {
    memory = guarded_memory(static_cast<int64_t>(workspace.get_size()));
    arguments[DNNL_ARG_WORKSPACE] = {
        workspace, {}, DType::u8, 0, {workspace, cpu_engine(), memory.get()}};
  }
  steps_.push_back({dnnl::primitive(kernel.get()), std::move(arguments), std::move(memory)});
  names_.push_back(prefix + kernel.impl_info_str());
}

void Program::add_reorder(const Operand& from, const Operand& to, const Attributes& attributes) {
  add(dnnl::reorder::primitive_desc(cpu_engine(), from.desc, cpu_engine(), to.desc, attributes),
      {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}}, "reorder:");
}

Operand Program::converted(const Operand& operand, DType dtype, const Layout& layout) {
  if (operand.desc == desc_of(operand.dims, dtype, layout)) return operand;
  Operand copy = temporary(operand.dims, dtype, layout);
  add_reorder(operand, copy);
  return copy;
}

std::optional<Operand> Program::packed(const Operand& operand, const Desc& desc) {
  if (operand.desc == desc) return operand;
  const dnnl::reorder::primitive_desc reorder(cpu_engine(), operand.desc, cpu_engine(), desc, {},
                                              /*allow_empty=*/true);
  if (!reorder) return std::nullopt;
  std::shared_ptr<void> memory = guarded_memory(static_cast<int64_t>(desc.get_size()));
  Operand copy{desc, operand.dims, operand.dtype, 0, {desc, cpu_engine(), memory.get()}};
  add(reorder, {{DNNL_ARG_FROM, operand}, {DNNL_ARG_TO, copy}}, "reorder:");
  steps_.back().own_memory = std::move(memory);
  return copy;
}

backend::NamedKernel Program::finish() && {
  return {join(names_, "+"),
          [steps = std::move(steps_)](std::span<const backend::Memory> memory) {
            dnnl::stream stream(cpu_engine());
            for (const Step& step : steps) {
              std::unordered_map<int, dnnl::memory> bound;
              for (const auto& [argument, operand] : step.arguments) {
                void* data = operand.temporary ? operand.temporary.get_data_handle()
                                               : memory[operand.tensor].data;
                bound.emplace(argument, memory_at(operand.desc, data));
              }
              step.primitive.execute(stream, bound);
              stream.wait();
            }
          },
          std::move(layouts_)};
}

}  // namespace ulpgate::onednn
