#pragma once

#include <deque>
#include <vector>

#include "core/graph.hpp"
#include "ulpgate/backend.h"

namespace ulpgate {

// A Graph in the form of the C interface. It points into the Graph.
class CGraph {
 public:
  explicit CGraph(const Graph& graph) {
    for (const Tensor& tensor : graph.tensors) {
      std::vector<ulpgate_block>& blocks = blocks_.emplace_back();
      for (const Block& block : tensor.layout.blocks) blocks.push_back({block.axis, block.extent});
      tensor_list_.push_back(&tensors.emplace_back(ulpgate_tensor{
          sizeof(ulpgate_tensor), tensor.name.c_str(), to_string(tensor.dtype).data(),
          static_cast<ulpgate_tensor_kind>(tensor.kind), tensor.dims.size(), tensor.dims.data(),
          tensor.layout.strides.data(), blocks.size(), blocks.data(),
          tensor.stored_in ? static_cast<int64_t>(*tensor.stored_in) : -1, tensor.bytes(), nullptr,
          -1, 0}));
    }
    for (const Node& node : graph.nodes) {
      std::vector<ulpgate_pair>& attrs = attrs_.emplace_back();
      for (const auto& [key, value] : node.attrs.values)
        attrs.push_back({key.c_str(), value.c_str()});
      node_list_.push_back(&nodes_.emplace_back(ulpgate_node{
          sizeof(ulpgate_node), node.name.c_str(), node.op.c_str(), attrs.size(), attrs.data(),
          node.inputs.size(), keep(node.inputs), node.outputs.size(), keep(node.outputs)}));
    }
    whole = {sizeof(ulpgate_graph), tensor_list_.size(), tensor_list_.data(), node_list_.size(),
             node_list_.data()};
  }

  ulpgate_graph whole;
  std::deque<ulpgate_tensor> tensors;

 private:
  const ulpgate_port* keep(const std::vector<Port>& ports) {
    std::vector<ulpgate_port>& kept = ports_.emplace_back();
    for (const Port& port : ports) kept.push_back({port.role.c_str(), port.tensor});
    return kept.data();
  }

  std::vector<std::vector<ulpgate_block>> blocks_;
  std::vector<std::vector<ulpgate_pair>> attrs_;
  std::vector<std::vector<ulpgate_port>> ports_;
  std::deque<ulpgate_node> nodes_;
  std::vector<const ulpgate_tensor*> tensor_list_;
  std::vector<const ulpgate_node*> node_list_;
};

}  // namespace ulpgate
