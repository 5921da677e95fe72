#include "harness/run/hostile_buffers.hpp"

#include <algorithm>
#include <utility>

#include "core/error.hpp"
#include "core/text.hpp"

namespace ulpgate {
namespace {

// The guard pages of the running kernel's tensors, for the signal handler.
class Guards {
 public:
  Guards() { active = this; }
  ~Guards() { active = nullptr; }
  Guards(const Guards&) = delete;
  Guards& operator=(const Guards&) = delete;

  void add(const Buffer& buffer, const std::string& name) {
    guards_.push_back({buffer.end(), "past the end of " + name});
    guards_.push_back({buffer.begin() - guard_size, "before the start of " + name});
  }

  const char* describe(const void* address) const {
    for (const auto& [start, words] : guards_) {
      if (address >= start && address < start + guard_size) return words.c_str();
    }
    return nullptr;
  }

  static inline const Guards* active = nullptr;

 private:
  std::vector<std::pair<const std::byte*, std::string>> guards_;
};

// Returns the inputs alone. One that was made for another plan is copied.
Values lay_out_inputs(const Graph& graph, MemoryNeeds needs, Values& values) {
  Values inputs;
  for (const TensorId id : graph.of_kind(TensorKind::input)) {
    if (values[id]->layout() != graph.tensors[id].layout) {
      const auto other =
          std::exchange(values[id], std::make_shared<TensorData>(graph.tensors[id], needs));
      copy(other->view(), values[id]->view());
    }
    inputs.push_back(values[id]);
  }
  return inputs;
}

void run_on(const Graph& graph, const Launch& launch, const Values& values) {
  std::vector<Binding> bindings(values.size());
  Guards guards;
  for (TensorId id = 0; id < values.size(); ++id) {
    if (graph.tensors[id].kind == TensorKind::inner) continue;
    const Buffer& buffer = values[graph.tensors[id].stored_in.value_or(id)]->buffer();
    bindings[id] = {buffer.data(), buffer.fd(), buffer.fd_offset()};
    guards.add(buffer, graph.tensors[id].name);
  }
  launch(bindings);

  for (const TensorId id : graph.of_kind(TensorKind::input)) {
    if (graph.tensors[id].stored_in || values[id]->is_unchanged()) continue;
    throw KernelError("input-changed", "the kernel wrote to its input " + graph.tensors[id].name);
  }
  for (const TensorId id : graph.of_kind(TensorKind::output)) {
    if (values[id]->collect()) continue;
    throw KernelError("stray-write", "the kernel wrote between or beside the elements of " +
                                         graph.tensors[id].name);
  }
}

}  // namespace

const char* describe_guard_hit(const void* address) {
  return Guards::active != nullptr ? Guards::active->describe(address) : nullptr;
}

Values run_on_hostile_buffers(const Graph& graph, MemoryNeeds needs, const Launch& launch,
                              Values inputs, const Values& old_outputs) {
  Values values = std::move(inputs);
  // Outputs are placed as the inputs are.
  needs.is_skewed =
      std::ranges::any_of(values, [](const auto& data) { return data && data->is_skewed(); });
  const Publication publication(lay_out_inputs(graph, needs, values));
  const std::vector<TensorId> output_ids = graph.of_kind(TensorKind::output);
  // An in-place kernel gets a copy, since the reference still needs the input.
  std::vector<const TensorData*> in_place(values.size());
  for (const TensorId id : graph.of_kind(TensorKind::input)) {
    if (const auto output = graph.tensors[id].stored_in) in_place[*output] = values[id].get();
  }
  for (const TensorId id : output_ids) {
    values[id] = std::make_shared<TensorData>(graph.tensors[id], needs);
    values[id]->poison(in_place[id] == nullptr && !old_outputs.empty() ? old_outputs[id].get()
                                                                       : in_place[id]);
  }

  run_on(graph, launch, values);

  // Only an output that started as poison can show that it was not written.
  std::vector<TensorId> doubtful = output_ids;
  std::erase_if(doubtful, [&](TensorId id) {
    return in_place[id] != nullptr || !old_outputs.empty() || !values[id]->may_be_unwritten();
  });
  if (doubtful.empty()) return values;
  Values again = values;
  for (const TensorId id : output_ids) {
    again[id] = std::make_shared<TensorData>(graph.tensors[id], needs);
    in_place[id] != nullptr ? again[id]->poison(in_place[id]) : again[id]->poison_for_second_run();
  }
  run_on(graph, launch, again);
  for (const TensorId id : doubtful) {
    const auto [count, first] = values[id]->unwritten(*again[id]);
    if (count == 0) continue;
    const Tensor& tensor = graph.tensors[id];
    throw KernelError("unwritten",
                      fmt::format("{} of {} elements of {} are never written, first [{}]: in two "
                                  "runs they kept whatever it held before",
                                  count, tensor.count(), tensor.name, join(first, ",")));
  }
  return values;
}

void check_padding(const Graph& graph, const Contract& contract, const Values& values) {
  for (const TensorId id : graph.of_kind(TensorKind::output)) {
    if (!contract.padding_is_zeroed || values[id]->has_zero_padding()) continue;
    throw KernelError("dirty-padding",
                      "the padding of " + graph.tensors[id].name + "'s blocks is not all zeros");
  }
}

}  // namespace ulpgate
