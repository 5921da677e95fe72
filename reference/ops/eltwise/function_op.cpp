#include "reference/ops/eltwise/function_op.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "reference/ops/eltwise/derivatives.hpp"

namespace ulpgate {
namespace {

const Function* find_function(std::string_view name) {
  for (const Function& function : eltwise_functions()) {
    if (function.name == name) return &function;
  }
  return nullptr;
}

Signature function_signature(std::string_view name, std::vector<std::string_view> inputs) {
  using Type = AttrSpec::Type;
  AttrSpec alg{"alg", Type::word};
  for (const Function& function : eltwise_functions()) alg.words.push_back(function.name);
  Signature signature{
      .name = name,
      .inputs = std::move(inputs),
      .outputs = {"dst"},
      .attrs = {alg,
                {"alpha", Type::real, "0"},
                {"beta", Type::real, "0"},
                {"use_dst", Type::flag, "false"}},
      .fills = {
          {"moderate", "either sign, from 1/16 to 128, where functions bend and saturate", true,
           OwnFill::Steered::if_standard},
          {"halfway", "values midway between two integers"},
          {"closing", "from -4 to -2, where a gate is nearly shut and its formulas differ most",
           false, OwnFill::Steered::always}}};
  if (name == "eltwise") {
    signature.attrs.push_back({"as_flag", Type::flag, "false"});
    signature.functions = alg.words;
    signature.traits.is_activation = true;
  }
  return signature;
}

}  // namespace

const Function& function_of(const Node& node) { return *find_function(node.attrs.text("alg")); }

bool needs_positive_input(const Node& node) {
  const std::string& alg = node.attrs.text("alg");
  return alg == "log" || alg == "sqrt" || alg == "pow";
}

Coefficients coefficients_of(const Node& node) {
  return {static_cast<float>(node.attrs.real("alpha")),
          static_cast<float>(node.attrs.real("beta"))};
}

FunctionOp::FunctionOp(std::string_view name, std::vector<std::string_view> inputs)
    : PointwiseOp(function_signature(name, std::move(inputs))) {}

void FunctionOp::complete(const Graph& /*graph*/, Node& node) const {
  std::string alg = lowercase(node.attrs.text("alg"));
  if (alg == "sigmoid") node.attrs.values["alg"] = alg = "logistic";
  if (const Function* function = find_function(alg)) {
    node.attrs.values.emplace("alpha", function->default_alpha);
  }
  if (node.input("fwd_dst")) node.attrs.values.emplace("use_dst", "true");
}

void FunctionOp::check_attributes(const Node& node) {
  const std::string& alg = node.attrs.text("alg");
  const auto [alpha, beta] = coefficients_of(node);
  if (alg.starts_with("clip") && alpha > beta) throw Unsupported("{} needs alpha <= beta", alg);
  if (alg == "soft_relu" && alpha == 0) throw Unsupported("soft_relu needs an alpha other than 0");
  if (node.attrs.values.contains("as_flag") && node.attrs.flag("as_flag") &&
      (alg != "relu" || alpha != 0))
    throw InputError("as_flag is for a relu with an alpha of 0");
  if (!node.attrs.flag("use_dst")) return;
  const Derivative* derivative = find_derivative(alg);
  if (derivative == nullptr || derivative->of_result == nullptr) {
    throw InputError("the gradient of {} cannot be had from its result", alg);
  }
  if ((alg == "relu" || alg == "elu") && alpha < 0) {
    throw Unsupported("the result of {} gives its gradient only if alpha >= 0", alg);
  }
}

std::vector<std::string> FunctionOp::standard_fills(const Graph& graph, const Node& node) const {
  const Tensor& src = graph.tensors[node.inputs.front().tensor];
  if (!info(src.dtype).is_float) return {"normal"};
  if (is_byte_float(src.dtype)) return {"moderate", "every-value"};
  if (node.attrs.text("alg") == "round") return {"moderate", "halfway", "exponents", "specials"};
  // A legal pow may overflow before alpha brings its result back.
  if (node.attrs.text("alg") == "pow") return {"moderate", "exponents", "specials"};
  if (info(src.dtype).bytes == 2 && src.count() >= 1 << 16) return {"moderate", "every-value"};
  return {"moderate", "exponents", "near-overflow", "specials"};
}

void FunctionOp::plan_argument(const FillPlan& plan) {
  Recipe* const src = plan.free(plan.node.inputs.front().role);
  if (src == nullptr) return;
  if (plan.fill == "moderate") {
    // exp leaves f32's range at 88.72 and -87.34, and f16's at 11.09.
    *src = {Pattern::scattered(-4, 6, 24),
            planting({88.7, 88.4, 88.8, -87.0, -86.5, -88.7, 11.08, 11.1})};
  }
  // A fault may sit in one binade, so chance must not leave any out.
  if (plan.fill == "exponents" && src->pattern.draw == Pattern::Draw::scattered) {
    src->pattern.draw = Pattern::Draw::swept;
    src->pattern.random_sign = false;
  }
  if (plan.fill == "closing") src->pattern = Pattern::uniform(-4, -2);
  if (plan.fill == "halfway") src->pattern = Pattern::halves();
  if (plan.target > 0 && plan.ceiling == 0 && needs_positive_input(plan.node))
    src->pattern = Pattern::uniform(0.25, 2);
}

}  // namespace ulpgate
