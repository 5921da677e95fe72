#include <algorithm>
#include <filesystem>

#include "core/text.hpp"
#include "harness/files/graph_file.hpp"
#include "harness/files/json_file.hpp"
#include "harness/files/tensor_source.hpp"
#include "harness/files/write_file.hpp"

namespace ulpgate {
namespace {

namespace fs = std::filesystem;
using Members = std::vector<std::string>;

std::string member(const std::string& key, const std::string& json) {
  return fmt::format("{}: {}", json_string(key), json);
}

std::string text_member(const std::string& key, std::string_view text) {
  return member(key, json_string(std::string(text)));
}

std::string object(const Members& members) { return fmt::format("{{{}}}", join(members, ", ")); }

std::string names_list(const Graph& graph, const std::vector<TensorId>& ids) {
  std::vector<std::string> names;
  for (const TensorId id : ids) names.push_back(json_string(graph.tensors[id].name));
  return fmt::format("[{}]", join(names, ", "));
}

void add_storage(Members& members, const Tensor& tensor) {
  members.push_back(text_member("type", to_string(tensor.dtype)));
  if (!tensor.layout.is_plain()) {
    members.push_back(text_member("layout", tag_of(tensor.layout, tensor.dims)));
  } else if (tensor.layout != row_major(tensor.dims)) {
    members.push_back(member("strides", fmt::format("[{}]", join(tensor.layout.strides, ", "))));
  }
}

std::string input_entry(const Graph& graph, const Tensor& tensor, const fs::path& folder) {
  Members members{member("shape", fmt::format("[{}]", join(tensor.dims, ", ")))};
  add_storage(members, tensor);
  if (!tensor.fill.empty()) members.push_back(text_member("fill", tensor.fill));
  if (!tensor.file.empty()) {
    const TensorSource source = TensorSource::parse(tensor.file);
    members.push_back(text_member(
        "file", fs::proximate(fs::absolute(source.path), folder).string() + source.suffix));
  }
  if (tensor.stored_in) {
    members.push_back(text_member("stored_in", graph.tensors[*tensor.stored_in].name));
  }
  return member(tensor.name, object(members));
}

std::string node_entry(const Graph& graph, const Node& node) {
  Members inputs;
  for (const Port& port : node.inputs) {
    inputs.push_back(text_member(port.role, graph.tensors[port.tensor].name));
  }
  Members members{text_member("name", node.name), text_member("op", node.op),
                  member("inputs", object(inputs))};
  Members attrs;
  for (const auto& [key, value] : node.attrs.values) attrs.push_back(text_member(key, value));
  if (!attrs.empty()) members.push_back(member("attrs", object(attrs)));

  const Tensor& dst = graph.dst(node);
  if (dst.name != node.name) members.push_back(text_member("dst", dst.name));
  add_storage(members, dst);
  Members outputs;
  for (const Port& port : std::span(node.outputs).subspan(1)) {
    Members output{text_member("name", graph.tensors[port.tensor].name)};
    add_storage(output, graph.tensors[port.tensor]);
    outputs.push_back(member(port.role, object(output)));
  }
  if (!outputs.empty()) members.push_back(member("outputs", object(outputs)));
  return object(members);
}

}  // namespace

void save_graph_file(const std::string& path, const Graph& graph) {
  std::vector<TensorId> order_in_file = graph.of_kind(TensorKind::input);
  std::vector<std::string> inputs;
  for (const TensorId id : order_in_file) {
    inputs.push_back(input_entry(graph, graph.tensors[id], fs::absolute(path).parent_path()));
  }
  std::vector<std::string> nodes;
  for (const Node& node : graph.nodes) {
    nodes.push_back(node_entry(graph, node));
    for (const Port& port : node.outputs) order_in_file.push_back(port.tensor);
  }

  Members members{member("ulpgate_graph", std::to_string(graph_format_version)),
                  member("inputs", fmt::format("{{\n    {}\n  }}", join(inputs, ",\n    "))),
                  member("ops", fmt::format("[\n    {}\n  ]", join(nodes, ",\n    "))),
                  member("outputs", names_list(graph, graph.of_kind(TensorKind::output)))};
  if (!std::ranges::is_sorted(order_in_file)) {
    std::ranges::sort(order_in_file);
    members.push_back(member("tensor_order", names_list(graph, order_in_file)));
  }
  write_file(path,
             [&](std::ostream& file) { file << "{\n  " << join(members, ",\n  ") << "\n}\n"; });
}

}  // namespace ulpgate
