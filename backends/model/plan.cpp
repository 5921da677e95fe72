#include "backends/model/plan.hpp"

#include <omp.h>

#include <algorithm>

#include "backends/model/faults.hpp"
#include "backends/model/fused/patterns.hpp"
#include "core/error.hpp"

namespace ulpgate::model {
namespace {

Kernel kernel_for(const Node& node) {
  for (const auto& [op, kernel] : kernels) {
    if (op == node.op) return kernel;
  }
  throw Unsupported("the model has no op '{}'", node.op);
}

// Moves each dequantize node that only feeds a matmul's operand into that matmul.
void fuse_scales(const Graph& graph, std::vector<Step>& steps) {
  const auto readers = consumers_of(graph);
  for (Step& step : steps) {
    const TensorId edge = step.node.dst();
    if (step.kernel != dequantize || graph.tensors[edge].kind != TensorKind::inner ||
        readers[edge].size() != 1 || !decodes_widely(graph, step.node))
      continue;
    Step& reader = steps[readers[edge].front()];
    std::vector<Port>& ports = reader.node.inputs;
    if (reader.node.op != "matmul" || std::ranges::count(ports, edge, &Port::tensor) != 1) continue;
    const std::string role = std::ranges::find(ports, edge, &Port::tensor)->role;
    if (role == "bias") continue;
    std::erase(ports, Port{role, edge});
    for (const Port& port : step.node.inputs) {
      ports.push_back({port.role == "src" ? role : role + "_" + port.role, port.tensor});
    }
    reader.kernel = scaled_matmul;
    step.kernel = nullptr;
  }
  std::erase_if(steps, [](const Step& step) { return step.kernel == nullptr; });
}

class GraphPlan : public backend::Plan {
 public:
  GraphPlan(const Graph& graph, Setup setup, History& history)
      : graph_(graph), setup_(std::move(setup)), history_(history), readers_(consumers_of(graph)) {
    for (const Node& node : graph.nodes) steps_.push_back({node, kernel_for(node)});
    if (setup_.fused_kernels && setup_.node.empty()) {
      use_fused_kernels(graph, steps_);
      miswire_block(setup_.arithmetic, graph, steps_);
    }
    const bool has_step_per_node = steps_.size() == graph.nodes.size();
    if (has_step_per_node && !setup_.arithmetic.dequantizes_first && setup_.node.empty()) {
      fuse_scales(graph, steps_);
    }
    last_readers_.resize(graph.tensors.size());
    for (const Step& step : steps_) {
      for (const Port& port : step.node.inputs) last_readers_[port.tensor] = &step;
    }
  }

  std::string implementation() const override {
    const bool is_fused =
        steps_.size() < graph_.nodes.size() || (setup_.arithmetic.fuse && graph_.nodes.size() > 1);
    return is_fused ? "model:fused" : "model";
  }

  void run(std::span<const backend::Memory> memory) override {
    std::vector<Storage> tensors;
    for (TensorId id = 0; id < graph_.tensors.size(); ++id) {
      tensors.push_back(storage_for(graph_.tensors[id], memory[id].data));
    }
    for (const Step& step : steps_) {
      const Node& node = step.node;
      Operands operands;
      for (const auto& [role, id] : node.inputs) {
        operands.inputs[role] = tensors[id];
      }
      for (const auto& [role, id] : node.outputs) {
        if (graph_.tensors[id].kind == TensorKind::inner) {
          const Dims& dims = graph_.tensors[id].dims;
          tensors[id] = Storage::allocate(held_type(node, id), dims, row_major(dims));
        }
        operands.outputs[role] = tensors[id];
        if (readers_[id].empty()) tensors[id] = {};
      }
      for (const Port& port : node.inputs) {
        if (last_readers_[port.tensor] == &step) tensors[port.tensor] = {};
      }
      misbehave_before(arithmetic_of(node), operands);
      run_step(step, operands);
      for (const auto& [role, id] : node.outputs) {
        if (is_packed(graph_.tensors[id].dtype) && graph_.tensors[id].kind == TensorKind::output)
          pack(operands.outputs.at(role), memory[id].data);
      }
      misbehave_after(arithmetic_of(node), operands);
    }
    ++history_.runs;
    has_run_ = true;
  }

 private:
  Storage storage_for(const Tensor& tensor, std::byte* data) const {
    const Storage given{tensor.dtype, tensor.dims, tensor.layout, data};
    if (is_packed(tensor.dtype) && tensor.kind != TensorKind::inner) {
      Storage unpacked = Storage::allocate(tensor.dtype, tensor.dims, tensor.layout);
      const bool swaps =
          tensor.kind == TensorKind::input && setup_.arithmetic.has("nibbles-swapped");
      unpack(data, unpacked, swaps ? 4 : 0);
      return unpacked;
    }
    // Kernels write as they read, so they get a copy of an input that is about to be overwritten.
    return tensor.stored_in && !setup_.arithmetic.has("clears-dst-first") ? given.clone() : given;
  }

  const Arithmetic& arithmetic_of(const Node& node) const {
    static const Arithmetic by_default;
    return setup_.node.empty() || setup_.node == node.name ? setup_.arithmetic : by_default;
  }

  // The type in which an inner tensor waits for its readers.
  DType held_type(const Node& writer, TensorId id) const {
    const Arithmetic& arithmetic = arithmetic_of(writer);
    const DType declared = graph_.tensors[id].dtype;
    if (declared == DType::f32 && arithmetic.has("inner-tensors-in-bf16")) return DType::bf16;
    if (declared == DType::f32 && writer.op == "matmul" && is_cast_for_activation(writer, id)) {
      return graph_.input(writer, "src").dtype;
    }
    // A float of a byte is a code, and no more precise for being held wider.
    const bool may_widen = info(declared).is_float && !is_byte_float(declared);
    return arithmetic.fuse && may_widen ? DType::f32 : declared;
  }

  // node= may name either end of the edge.
  bool is_cast_for_activation(const Node& matmul, TensorId id) const {
    return std::ranges::any_of(readers_[id], [&](size_t index) {
      const Node& reader = graph_.nodes[index];
      return reader.op == "eltwise" && (arithmetic_of(matmul).has("cast-before-activation") ||
                                        arithmetic_of(reader).has("cast-before-activation"));
    });
  }

  // Kernels take strided views, so a blocked tensor goes through a row-major copy.
  void run_step(const Step& step, Operands operands) {
    const Node& node = step.node;
    const int threads = setup_.threads > 0 ? setup_.threads : omp_get_max_threads();
    Call call{arithmetic_of(node), node.attrs, {}, {}, threads, history_.runs};
    misread_attrs(call.arithmetic, node.op, call.attrs);
    misaddress(call.arithmetic, graph_, node, operands, history_.cached_weights);
    swap_inputs(call.arithmetic, step, operands, history_);

    Operands plain = operands;
    const auto view_of = [](Storage& tensor) {
      if (!tensor.layout.is_plain()) tensor = tensor.rearranged(row_major(tensor.dims));
      return tensor.view();
    };
    for (auto& [role, tensor] : plain.inputs) call.inputs[role] = view_of(tensor);
    for (auto& [role, tensor] : plain.outputs) call.outputs[role] = view_of(tensor);
    const auto is_empty = [](const auto& output) { return output.second.count() == 0; };
    if (!std::ranges::all_of(call.outputs, is_empty)) step.kernel(call);
    if (step.is_fused) spoil_call(call, !has_run_, history_);
    for (const auto& [role, tensor] : operands.outputs) {
      if (tensor.layout.is_plain()) continue;
      if (!call.has("padding-not-zeroed")) std::fill_n(tensor.data, tensor.bytes(), std::byte{0});
      copy_elements(plain.outputs.at(role), tensor);
    }
  }

  const Graph& graph_;
  const Setup setup_;
  History& history_;
  const std::vector<std::vector<size_t>> readers_;
  std::vector<Step> steps_;
  std::vector<const Step*> last_readers_;  // By TensorId
  bool has_run_ = false;
};

}  // namespace

std::unique_ptr<backend::Plan> make_plan(const Graph& graph, const Setup& setup, History& history) {
  return std::make_unique<GraphPlan>(graph, setup, history);
}

}  // namespace ulpgate::model
