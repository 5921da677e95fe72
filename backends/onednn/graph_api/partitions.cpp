#include "backends/onednn/graph_api/partitions.hpp"

#include <algorithm>
#include <memory>
#include <set>
#include <utility>

#include "backends/onednn/graph_api/translate.hpp"
#include "backends/onednn/primitive.hpp"
#include "core/error.hpp"

namespace ulpgate::onednn {
namespace {

using backend::Memory;
using backend::NamedKernel;
using Logicals = std::vector<dnnl::graph::logical_tensor>;

struct Schedule {
  std::vector<NamedKernel> steps;
  std::set<TensorId> written;
  bool has_partition = false;
};

// The API has one mode for a whole graph.
void set_shared_fpmath(const Graph& graph, dnnl::graph::graph& whole) {
  std::set<std::pair<dnnl::fpmath_mode, bool>> modes;
  for (const Node& node : graph.nodes) {
    if (node.op == "matmul") modes.emplace(fpmath_of(node), node.attrs.flag("fpmath_ints"));
  }
  if (modes.size() > 1) throw Unsupported("oneDNN's Graph API has one fpmath mode for all nodes");
  if (modes.empty()) modes.emplace(dnnl::fpmath_mode::strict, false);
  whole.set_fpmath_mode(modes.begin()->first, modes.begin()->second);
}

std::vector<dnnl::graph::partition> partitions_of(const Graph& graph, const Translation& api) {
  dnnl::graph::graph whole(dnnl::engine::kind::cpu);
  set_shared_fpmath(graph, whole);
  for (const Translation::Op& op : api.ops) whole.add_op(op.op);
  whole.finalize();
  return whole.get_partitions();
}

// Such as "graph[matmul,add,relu]".
std::string name_of(const Graph& graph, const std::set<size_t>& nodes) {
  std::vector<std::string> names;
  for (const size_t index : nodes) {
    const Node& node = graph.nodes[index];
    names.push_back(node.attrs.values.contains("alg") ? node.attrs.text("alg") : node.op);
  }
  return fmt::format("graph[{}]", join(names, ","));
}

// Whether the partition may overwrite each input that shares its memory with one of `outputs`.
bool allows_sharing(const dnnl::graph::compiled_partition& compiled, const Translation& api,
                    const Logicals& inputs, const Logicals& outputs) {
  const auto allowed = compiled.get_inplace_ports();
  for (const auto& input : inputs) {
    for (const auto& output : outputs) {
      if (api.tensors[input.get_id()].stored_in == output.get_id() &&
          !std::ranges::contains(allowed, std::pair(input.get_id(), output.get_id()))) {
        return false;
      }
    }
  }
  return true;
}

// Empty if oneDNN cannot run the partition.
NamedKernel::Run compile(const dnnl::graph::partition& partition, const Translation& api) {
  if (!partition.is_supported()) return {};
  const auto own = [&](Logicals ports) {
    for (auto& port : ports) port = api.logical(port.get_id());
    return ports;
  };
  const Logicals inputs = own(partition.get_input_ports());
  const Logicals outputs = own(partition.get_output_ports());
  dnnl::graph::compiled_partition compiled;
  try {
    compiled = partition.compile(inputs, outputs, cpu_engine());
  } catch (const dnnl::error& error) {
    if (error.status == dnnl_out_of_memory || error.status == dnnl_runtime_error) throw;
    return {};
  }
  if (!allows_sharing(compiled, api, inputs, outputs)) return {};
  return [=](std::span<const Memory> memory) {
    const auto bind = [&](const Logicals& ports) {
      std::vector<dnnl::graph::tensor> tensors;
      for (const auto& port : ports) {
        tensors.emplace_back(port, cpu_engine(), memory[port.get_id()].data);
      }
      return tensors;
    };
    dnnl::stream stream(cpu_engine());
    compiled.execute(stream, bind(inputs), bind(outputs));
    stream.wait();
  };
}

// Split over two partitions, such a node would round its gate on the way.
bool must_stay_whole(const Graph& graph, const Node& node) {
  return node.op == "eltwise" && node.attrs.text("alg") == "swish" &&
         graph.input(node, "src").dtype != DType::f32 && graph.dst(node).dtype != DType::f32;
}

// Marks the nodes of each partition that cannot run as wildcards. The schedule holds only if
// there was none.
Schedule schedule_of(const Graph& graph, const Translation& api, std::vector<bool>& is_wildcard) {
  Schedule schedule;
  std::set<size_t> seen;
  for (const dnnl::graph::partition& partition : partitions_of(graph, api)) {
    std::set<size_t> nodes;
    for (const size_t op : partition.get_ops()) {
      nodes.insert(api.ops[op].nodes.begin(), api.ops[op].nodes.end());
    }
    if (nodes.empty()) continue;
    for (const size_t node : nodes) {
      if (!seen.insert(node).second && must_stay_whole(graph, graph.nodes[node]))
        is_wildcard[node] = true;
    }
    if (const size_t index = *nodes.begin(); api.is_wildcard[index]) {
      const Node& node = graph.nodes[index];
      schedule.steps.push_back(prepare_primitive(graph, Fusion::of(node)));
      for (const Port& port : node.outputs) schedule.written.insert(port.tensor);
    } else if (auto kernel = compile(partition, api)) {
      schedule.steps.push_back({name_of(graph, nodes), std::move(kernel)});
      for (const auto& port : partition.get_output_ports()) schedule.written.insert(port.get_id());
      schedule.has_partition = true;
    } else {
      for (const size_t refused : nodes) is_wildcard[refused] = true;
    }
  }
  return schedule;
}

// Each name once, with a count where it repeats, as it does in a deep graph.
std::string summary_of(const std::vector<NamedKernel>& steps) {
  std::vector<std::string> names;
  std::map<std::string, int> counts;
  for (const NamedKernel& step : steps) {
    if (++counts[step.name] == 1) names.push_back(step.name);
  }
  for (std::string& name : names) {
    if (counts[name] > 1) name += fmt::format("*{}", counts[name]);
  }
  return join(names, " ");
}

// Gives memory to the inner tensors that pass from one step to another.
NamedKernel link(const Schedule& schedule, const std::vector<Tensor>& tensors) {
  std::map<TensorId, dnnl::memory> buffers;
  for (const TensorId id : schedule.written) {
    if (tensors[id].kind != TensorKind::inner) continue;
    const Dims bytes{static_cast<int64_t>(tensors[id].bytes())};
    buffers[id] = temporary(bytes, DType::u8, row_major(bytes)).temporary;
  }
  return {summary_of(schedule.steps),
          [buffers, steps = schedule.steps, count = tensors.size()](std::span<const Memory> given) {
            std::vector<Memory> memory(given.begin(), given.end());
            memory.resize(count);
            for (const auto& [id, buffer] : buffers) {
              memory[id].data = static_cast<std::byte*>(buffer.get_data_handle());
            }
            for (const NamedKernel& step : steps) step.run(memory);
          }};
}

NamedKernel compile_all(const Graph& graph, const Constants& constants) {
  std::vector<bool> is_wildcard(graph.nodes.size());
  while (true) {
    const Translation api = translate(graph, constants, is_wildcard);
    is_wildcard = api.is_wildcard;
    const Schedule schedule = schedule_of(graph, api, is_wildcard);
    if (is_wildcard != api.is_wildcard) continue;
    if (!schedule.has_partition) throw Unsupported("oneDNN's Graph API takes none of these ops");
    return link(schedule, api.tensors);
  }
}

Constants read_constants(const Graph& graph, Constants constants, std::span<const Memory> memory) {
  for (auto& [id, values] : constants) {
    const Tensor& tensor = graph.tensors[id];
    for (int64_t index = 0; index < tensor.count(); ++index) {
      const int64_t offset = tensor.layout.offset(coordinates_of(index, tensor.dims));
      values[index] = static_cast<float>(
          load_element(tensor.dtype, memory[id].data + offset * info(tensor.dtype).bytes));
    }
  }
  return constants;
}

}  // namespace

NamedKernel prepare_partitions(const Graph& graph) {
  dnnl::graph::set_constant_tensor_cache_capacity(dnnl::engine::kind::cpu, 0);
  // In 3.13 a partition that fails to compile can stay in this cache, and the next attempt then
  // throws std::future_error.
  dnnl::graph::set_compiled_partition_cache_capacity(0);
  Constants constants = constants_of(graph);
  NamedKernel kernel = compile_all(graph, constants);
  // The values of the constants come only with the memory, and each new set is compiled anew.
  return {kernel.name, [constants, kernel, &graph](std::span<const Memory> memory) mutable {
            if (Constants given = read_constants(graph, constants, memory); given != constants) {
              kernel = compile_all(graph, given);
              constants = std::move(given);
            }
            kernel.run(memory);
          }};
}

}  // namespace ulpgate::onednn
