#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "reference/estimate.hpp"
#include "reference/hypothesis.hpp"
#include "reference/preimage.hpp"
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
  // Whether the fill `nodes` runs it. Exports hold that fill's runs, so no new fill may join.
  bool suits_nodes = true;
  // When a graph's default fills steer it to a node: `if_standard` where the node alone gets it.
  enum class Steered : uint8_t { never, if_standard, always } steered = Steered::never;
};

// What a graph's analysis and its fills need to know of an op.
struct OpTraits {
  bool decodes = false;        // It only turns stored codes into the numbers that they stand for
  bool takes_target = false;   // plan_fill can bring its result to FillPlan::target
  bool is_activation = false;  // It bends its input, so a large input need not give a large result
  bool saturates = false;      // It takes exp of its input, and must guard that against overflow
  bool reads_values = true;    // Or else only the shape of its input
  // Inputs that may be decoded inside the kernel. The op's limit then allows for Context::doubts,
  // and its fills reach through the decoding node.
  std::vector<std::string_view> coded = {};
  // An input that only picks among the others, and so has no say in the size of the result.
  std::string_view chooser = {};
  // An input whose values the fills of sparse weights thin out.
  std::string_view weights = {};
};

struct Signature {
  std::string_view name;
  // Roles. "bias?" is optional; "src*" stands for src0, src1...
  std::vector<std::string_view> inputs;
  std::vector<std::string_view> outputs;
  std::vector<AttrSpec> attrs;
  std::vector<OwnFill> fills;
  std::vector<std::string_view> functions;  // Those whose accuracy a contract may state
  OpTraits traits;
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
  const OpTraits& traits() const { return signature_.traits; }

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
  // For an op that decodes: writes the numbers to the view of dst.
  virtual Doubt decode(const Context& /*context*/, const Node& /*node*/) const { return {}; }

  // Fills.

  virtual std::vector<std::string> standard_fills(const Graph& graph, const Node& node) const = 0;
  // Whether a careful kernel can round this output correctly under this standard fill.
  virtual bool can_be_exact(std::string_view /*role*/, std::string_view /*fill*/) const {
    return true;
  }
  // Writes the op's own fills and adapts the general ones. Returns the RMS expected of dst.
  virtual double plan_fill(const FillPlan& plan) const;
  // How to choose the inputs for a wanted dst; nothing if those that can be set do not allow it.
  virtual std::optional<Preimage> preimage(const Reach& /*reach*/) const { return std::nullopt; }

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
