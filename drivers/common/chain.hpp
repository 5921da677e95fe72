#pragma once

#include <optional>
#include <string>
#include <vector>

#include "drivers/common/post_ops.hpp"
#include "drivers/common/quantization.hpp"
#include "drivers/common/storage.hpp"
#include "drivers/driver.hpp"
#include "reference/graph_builder.hpp"

namespace ulpgate {

// The graph of most drivers: one op, then its post-ops, joined by f32 edges. An input with a scale
// or a zero point is dequantized first, and such a dst is quantized last.
class Chain {
 public:
  Chain(const std::string& op, Attrs attrs, const std::string& name = "");

  // An input of the first op, named for its role.
  void input(const std::string& role, const Storage& storage, const Dims& dims);
  // An output of the first op other than dst.
  void statistic(const std::string& role, const std::string& tag, DType dtype = DType::f32);
  void append(PostOp post_op) { post_ops_.push_back(std::move(post_op)); }
  // The scale of src is to multiply the op's result, and not its input.
  void scale_after_op() { scales_after_op_ = true; }
  // The axis that per_oc means for a scale or a zero point.
  void set_scaled_axis(size_t axis) { scaled_axis_ = axis; }

  // Adds the problem's post-ops, scales and zero points. `channel_axis` is the axis that per_oc
  // means for a post-op.
  Graph finish(const Problem& problem, const Storage& dst, size_t channel_axis = 1) &&;

 private:
  TensorId add_input(const std::string& name, const Storage& storage, const Dims& dims);
  TensorId add_node(NodeRequest node, const Storage& dst, bool is_last);
  NodeRequest post_op_node(const PostOp& post_op, TensorId src, const Storage& dst,
                           size_t channel_axis);
  NodeRequest conversion(const std::string& op, const std::string& of, TensorId src,
                         const Quantization& quantization);
  TensorId dequantized(const Port& input, const Quantization& quantization);
  std::string unused_node_name(const std::string& name) const;

  GraphBuilder builder_;
  NodeRequest first_;
  std::vector<PostOp> post_ops_;
  bool scales_after_op_ = false;
  size_t scaled_axis_ = 1;
  int operand_count_ = 0;
  std::optional<TensorId> old_dst_;  // What every sum post-op reads
};

// Under --inplace, makes dst overwrite `input`. Throws Unsupported where it cannot.
Graph apply_in_place(const Problem& problem, Graph graph, std::string_view input = "src");

}  // namespace ulpgate
