#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "drivers/onednn_graph/document.hpp"
#include "reference/graph_builder.hpp"

namespace ulpgate::onednn_graph {

// Builds ulpgate's graph from oneDNN's ops, one at a time. The tensor with id 7 is named t7.
class Translator {
 public:
  Translator(const std::vector<Op>& ops, GraphEdits& edits, Attrs math_mode);

  // Makes `op` the one that the calls below are about.
  void begin(const Op& op);
  const Op& op() const { return *op_; }
  // The attributes that every matmul has.
  const Attrs& math_mode() const { return math_mode_; }
  const Tensor& tensor(TensorId id) const { return builder_.graph().tensors[id]; }

  // A graph input that is new has the shape `usual_dims` in place of the file's, unless it is
  // edited.
  TensorId input(size_t index, const std::optional<Dims>& usual_dims = std::nullopt);
  // A graph input for what the op has as an attribute.
  TensorId add_parameter(const std::string& role, DType dtype, const Dims& dims, std::string fill);
  // The input with its last two axes swapped, or with another shape. A graph input that nothing
  // else reads simply takes that form; any other tensor goes through a node.
  TensorId transposed_input(size_t index);
  TensorId reshaped_input(size_t index, const Dims& dims);

  // Adds a node that makes a value on the way to the op's results.
  TensorId add_step(const std::string& name, Attrs attrs, std::vector<Port> inputs,
                    std::optional<DType> dtype = std::nullopt);
  // Adds a node whose outputs, in `roles`, are the op's from number `first` on. An empty
  // role passes over one.
  void add_result(const std::string& name, Attrs attrs, std::vector<Port> inputs,
                  const std::vector<std::string>& roles = {"dst"}, size_t first = 0);
  std::optional<DType> result_dtype() const { return result(0).dtype; }
  TensorId result_id(size_t index) const { return ids_.at(result(index).id); }

  void mark_output(const std::string& id);
  Graph finish() && { return std::move(builder_).finish(); }

 private:
  const LogicalTensor& result(size_t index) const;
  bool is_private_input(size_t index) const;
  std::string next_node_name();

  GraphEdits& edits_;
  Attrs math_mode_;
  GraphBuilder builder_;
  std::unordered_map<std::string, TensorId> ids_;
  std::unordered_map<std::string, int> reads_;
  const Op* op_ = nullptr;
  int steps_ = 0;
};

}  // namespace ulpgate::onednn_graph
