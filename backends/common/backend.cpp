#include "backends/common/backend.hpp"

#include <vector>

#include "core/error.hpp"

namespace ulpgate::backend {
namespace {

struct Prepared {
  Graph graph;
  std::unique_ptr<Plan> plan;
};

Tensor tensor_from(const ulpgate_tensor& source) {
  Tensor tensor;
  tensor.name = source.name;
  tensor.dtype = parse_dtype(source.dtype);
  tensor.kind = static_cast<TensorKind>(source.kind);
  tensor.dims.assign(source.dims, source.dims + source.rank);
  tensor.layout.strides.assign(source.strides, source.strides + source.rank);
  for (const ulpgate_block& block : std::span(source.blocks, source.block_count)) {
    tensor.layout.blocks.push_back({block.axis, block.extent});
  }
  if (source.stored_in >= 0) tensor.stored_in = source.stored_in;
  return tensor;
}

std::vector<Port> ports_from(const ulpgate_port* ports, size_t count) {
  std::vector<Port> result;
  for (const ulpgate_port& port : std::span(ports, count))
    result.push_back({port.role, port.tensor});
  return result;
}

Graph graph_from(const ulpgate_graph& source) {
  Graph graph;
  for (const ulpgate_tensor* tensor : std::span(source.tensors, source.tensor_count)) {
    graph.tensors.push_back(tensor_from(*tensor));
  }
  for (const ulpgate_node* node : std::span(source.nodes, source.node_count)) {
    Attrs attrs;
    for (const auto& [key, value] : std::span(node->attrs, node->attr_count)) {
      attrs.values[key] = value;
    }
    graph.nodes.push_back({node->name, node->op, attrs, ports_from(node->inputs, node->input_count),
                           ports_from(node->outputs, node->output_count)});
  }
  return graph;
}

// No exception may cross the C interface.
template <class Body>
ulpgate_status guarded(ulpgate_reply* reply, Body body) {
  try {
    body();
    return ULPGATE_OK;
  } catch (const Unsupported& error) {
    reply->set(reply, "message", error.what());
    return ULPGATE_UNSUPPORTED;
  } catch (const std::exception& error) {
    reply->set(reply, "message", error.what());
    return ULPGATE_ERROR;
  }
}

void send(ulpgate_reply* reply, const Settings& settings) {
  for (const auto& [key, value] : settings) reply->set(reply, key.c_str(), value.c_str());
}

Backend& backend_of(void* state) { return *static_cast<Backend*>(state); }

ulpgate_status open(const ulpgate_pair* pairs, size_t count, void** state, ulpgate_reply* reply) {
  return guarded(reply, [&] {
    Settings settings;
    for (const auto& [key, value] : std::span(pairs, count)) settings.emplace_back(key, value);
    *state = open_backend(settings).release();
  });
}

ulpgate_status prepare(void* state, const ulpgate_graph* graph, void** plan, ulpgate_reply* reply) {
  return guarded(reply, [&] {
    auto prepared = std::make_unique<Prepared>();
    prepared->graph = graph_from(*graph);
    prepared->plan = backend_of(state).prepare(prepared->graph);
    reply->set(reply, "implementation", prepared->plan->implementation().c_str());
    for (const auto& [name, tag] : prepared->plan->layouts())
      reply->set(reply, ("layout:" + name).c_str(), tag.c_str());
    for (const std::string& name : prepared->plan->omitted_outputs())
      reply->set(reply, "omits", name.c_str());
    *plan = prepared.release();
  });
}

ulpgate_status run(void* /*state*/, void* plan, const ulpgate_graph* graph, ulpgate_reply* reply) {
  return guarded(reply, [&] {
    std::vector<Memory> memory;
    for (const ulpgate_tensor* tensor : std::span(graph->tensors, graph->tensor_count)) {
      memory.push_back({static_cast<std::byte*>(tensor->data), tensor->fd, tensor->fd_offset});
    }
    static_cast<Prepared*>(plan)->plan->run(memory);
  });
}

}  // namespace
}  // namespace ulpgate::backend

const ulpgate_backend* ulpgate_plugin() {
  using namespace ulpgate::backend;
  static const ulpgate_backend table{
      .size = sizeof(ulpgate_backend),
      .abi_version = ULPGATE_ABI_VERSION,
      .name = plugin_name,
      .open = open,
      .close = [](void* state) { delete &backend_of(state); },
      .describe = [](void* state, ulpgate_reply* to) { send(to, backend_of(state).describe()); },
      .contract = [](void* state, ulpgate_reply* to) { send(to, backend_of(state).contract()); },
      .prepare = prepare,
      .run = run,
      .release = [](void* /*state*/, void* plan) { delete static_cast<Prepared*>(plan); },
  };
  return &table;
}
