#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "reference/estimate.hpp"
#include "reference/hypothesis.hpp"
#include "reference/recipe.hpp"

namespace ulpgate {

struct AttrSpec {
  enum class Type : uint8_t { word, flag, real, integer, integers, axis, axes };

  std::string_view key;
  Type type;
  const char* fallback = nullptr;  // Required, if there is none
  std::vector<std::string_view> words = {};
};

struct OwnFill {
  std::string_view name;
  std::string_view summary;
  // Whether the op may meet such values inside a graph, so that a node is held to them.
  bool suits_nodes = true;
};

struct Signature {
  std::string_view name;
  // Roles. "bias?" is optional; "src*" stands for src0, src1...
  std::vector<std::string_view> inputs;
  std::vector<std::string_view> outputs;
  std::vector<AttrSpec> attrs;
  std::vector<OwnFill> fills;
  std::vector<std::string_view> functions;  // Those whose accuracy a contract may state
};

struct TensorType {
  DType dtype;
  Dims dims;
};

// What Op::source_axis gives for an input that is the same all along the axis.
constexpr int64_t no_axis = -1;

// The axis of `input` that broadcasting aligns with `dst_axis`, or no_axis.
int64_t aligned_axis(const Tensor& input, const Tensor& dst, int64_t dst_axis);

// All that is known about one op. docs/architecture.md has the recipe for adding one.
class Op {
 public:
  explicit Op(Signature signature) : signature_(std::move(signature)) {}
  virtual ~Op() = default;
  const Signature& signature() const { return signature_; }

  // Shapes.

  // Resolves what the signature cannot, such as a default that depends on another attribute.
  virtual void complete(const Graph& /*graph*/, Node& /*node*/) const {}
  // Checks the inputs, and gives the shape and default type of an output. Throws InputError.
  virtual TensorType infer(const Graph& graph, const Node& node, std::string_view role) const = 0;
  // The axes of an input along which elements are combined.
  virtual Dims combined_axes(const Graph& /*graph*/, const Node& /*node*/,
                             const Port& /*input*/) const {
    return {};
  }
  // The axis of an input that becomes `dst_axis`; nothing if values depend on the position along
  // it. By default, the aligned one.
  virtual std::optional<int64_t> source_axis(const Graph& graph, const Node& node,
                                             const Port& input, int64_t dst_axis) const;

  virtual bool leaves_layout_open(const Node& /*node*/, std::string_view /*role*/) const {
    return false;
  }

  // Values and limits.

  // Gives each output's estimates to the sink in the same position.
  virtual void evaluate(const Context& context, const Node& node,
                        std::span<Sink* const> sinks) const = 0;
  // In place of evaluate, where a tensor of the node has no elements. By default nothing is owed.
  virtual void evaluate_empty(const Context& context, const Node& node,
                              std::span<Sink* const> sinks) const;
  // How many multiplications it takes, where that is far more than the elements of its tensors.
  virtual double products(const Graph& /*graph*/, const Node& /*node*/) const { return 0; }
  // Whether every bit of the result is owed, as in data movement.
  virtual bool is_exact(const Graph& /*graph*/, const Node& /*node*/) const { return false; }
  // Whether a graph that starts with this node gives only zeros, on all finite inputs.
  virtual bool owes_only_zeros(const Graph& /*graph*/, const Node& /*node*/) const { return false; }

  // Whether the op only turns stored codes into the numbers that they stand for.
  virtual bool decodes() const { return false; }
  // For such an op: writes those numbers to the view of dst.
  virtual Doubt decode(const Context& /*context*/, const Node& /*node*/) const { return {}; }
  // Whether this input may be decoded inside the kernel. Then the op's limit allows for
  // Context::doubts, and its fills reach through the decoding node.
  virtual bool takes_codes(std::string_view /*role*/) const { return false; }

  // Fills.

  virtual std::vector<std::string> standard_fills(const Graph& graph, const Node& node) const = 0;
  // Whether a careful kernel can round this output correctly under this standard fill.
  virtual bool can_be_exact(std::string_view /*role*/, std::string_view /*fill*/) const {
    return true;
  }
  // Writes the op's own fills and adapts the general ones. Returns the RMS expected of dst.
  virtual double plan_fill(const FillPlan& plan) const;
  // Whether plan_fill can bring the result to FillPlan::target.
  virtual bool can_be_steered() const { return false; }
  // Whether the op bends its input, so that a large input need not give a large result.
  virtual bool is_activation() const { return false; }

  // Whether this input only picks among the others, and so has no say in the size of the result.
  virtual bool only_chooses(std::string_view /*role*/) const { return false; }
  // Whether the op takes exp of its input, and must guard that against overflow.
  virtual bool saturates() const { return false; }

  // Causes.

  // The faults that are likely in this op, the most particular first. The list depends on the graph
  // alone, since it is made again for other inputs.
  virtual std::vector<Hypothesis> hypotheses(const Context& /*context*/,
                                             const Node& /*node*/) const {
    return {};
  }
  // For an op that adds.
  virtual std::optional<SumRig> sum_rig(const Graph& /*graph*/, const Node& /*node*/) const {
    return std::nullopt;
  }

 private:
  Signature signature_;
};

// Whether any tensor of the graph is f16, whose range is the only one that a sum can leave.
bool has_f16(const Graph& graph);

// Throws InputError if the contract states the accuracy of a function that no op has.
void check_functions(const Contract& contract);

std::span<const Op* const> all_ops();
// Throws InputError.
const Op& find_op(std::string_view name);
bool has_attr(std::string_view op, std::string_view key);
inline const Op& op_of(const Node& node) { return find_op(node.op); }

}  // namespace ulpgate
