#include "drivers/common/post_ops.hpp"

#include <algorithm>
#include <array>

#include "core/error.hpp"
#include "core/text.hpp"
#include "drivers/common/values.hpp"

namespace ulpgate {
namespace {

constexpr std::array<std::string_view, 12> binary_post_ops{"add", "sub", "mul", "div", "max", "min",
                                                           "ge",  "gt",  "le",  "lt",  "eq",  "ne"};

// The fields of `text`, where an absent one takes its default.
std::vector<std::string> fields_of(std::string_view text, char separator, std::string_view form,
                                   std::vector<std::string> defaults) {
  const std::vector<std::string> given = split(text, separator);
  if (given.size() > defaults.size()) throw InputError("expected {}, got '{}'", form, text);
  for (size_t index = 0; index < given.size(); ++index) {
    if (!given[index].empty()) defaults[index] = given[index];
  }
  return defaults;
}

PostOp parse_sum(std::string_view text) {
  const auto fields = fields_of(text, ':', "sum[:SCALE[:ZERO_POINT[:DT]]]", {"", "1", "0", ""});
  parse_real(fields[1]);
  PostOp sum{"sum", "accumulate", {{{"scale", fields[1]}}}, {{"old"}}};
  if (parse_integer(fields[2]) != 0) sum.attrs.values["zero_point"] = fields[2];
  if (!fields[3].empty()) sum.sum_dtype = parse_dtype(fields[3]);
  return sum;
}

PostOp parse_binary(const std::string& alg, std::string_view text) {
  const auto fields =
      fields_of(text, ':', "ALG:DT[:MASK[:TAG[:STRIDES]]]", {"", "f32", "common", "any", ""});
  if (fields[3] == "grouped") throw Unsupported("ulpgate has no grouped matmul");
  // Strides can only be given after some tag, which they then replace.
  const Storage storage =
      Storage::parse(fields[1], fields[4].empty() ? fields[3] : "any", fields[4], "");
  return {alg, "binary", {{{"alg", alg}}}, {{"src1", storage, fields[2]}}};
}

PostOp parse_select(std::string_view text) {
  constexpr std::string_view form = "select:DT[.MASK[.TAG]][:MASK[.TAG]]";
  const auto operands = fields_of(text, ':', form, {"", "", ""});
  const auto other = fields_of(operands[1], '.', form, {"f32", "common", "any"});
  // The condition has the shape of dst whatever its mask says, as in benchdnn.
  const auto condition = fields_of(operands[2], '.', form, {"", "any"});
  return {"select",
          "select",
          {},
          {{"src1", Storage::parse(other[0], other[2], "", ""), other[1]},
           {"cond", Storage::parse("bool", condition[1], "", "")}}};
}

PostOp parse_prelu(std::string_view text) {
  const auto fields = fields_of(text, ':', "prelu[:MASK]", {"", "common"});
  // oneDNN fixes the type and the layout of the slopes.
  return {"prelu", "binary", {{{"alg", "prelu"}}}, {{"src1", {DType::f32, "axb"}, fields[1]}}};
}

PostOp parse_post_op(std::string_view text) {
  const std::string kind = algorithm_name(text.substr(0, text.find(':')), "binary_");
  if (kind.empty()) throw InputError("expected a post-op such as relu or add:f32, got '{}'", text);
  if (kind == "sum") return parse_sum(text);
  if (kind == "select") return parse_select(text);
  if (kind == "prelu") return parse_prelu(text);
  if (kind == "dw") throw Unsupported("ulpgate has no depthwise post-op");
  if (std::ranges::contains(binary_post_ops, kind)) return parse_binary(kind, text);
  const auto fields = fields_of(text, ':', "ALG[:ALPHA[:BETA]]", {"", "0", "0", "1"});
  if (parse_real(fields[3]) != 1) throw Unsupported("ulpgate has no scale on an eltwise post-op");
  return eltwise_op(kind, fields[1], fields[2]);
}

}  // namespace

Dims PostOperand::dims(const Dims& dst, size_t channel_axis) const {
  if (lowercase(policy) == "host_scalar") {
    throw Unsupported("ulpgate has no host scalar as the operand of a post-op");
  }
  return masked_dims(dst, parse_mask(policy, channel_axis));
}

std::vector<PostOp> parse_post_ops(std::string_view text) {
  std::vector<PostOp> post_ops;
  for (const std::string& entry : split_entries(text)) post_ops.push_back(parse_post_op(entry));
  return post_ops;
}

PostOp eltwise_op(std::string_view alg, const std::string& alpha, const std::string& beta) {
  std::string name = algorithm_name(alg, "eltwise_");
  if (name == "silu") return eltwise_op("swish", "1", beta);
  if (name == "srelu") name = "soft_relu";
  const bool is_empty_range = parse_real(beta) < parse_real(alpha);
  Attrs attrs{{{"alpha", alpha}, {"beta", beta}}};
  // These differ only in what a backward pass reads.
  for (const std::string_view suffix : {"_use_dst_for_bwd", "_dst"}) {
    if (!name.ends_with(suffix)) continue;
    name.erase(name.size() - suffix.size());
    attrs.values["use_dst"] = "true";
  }
  attrs.values["alg"] = name;
  if (name.starts_with("clip") && is_empty_range) throw Unsupported("clip needs alpha <= beta");
  return {name, "eltwise", attrs};
}

std::string algorithm_name(std::string_view alg, std::string_view prefix) {
  const std::string name = lowercase(alg);
  return name.starts_with(prefix) ? name.substr(prefix.size()) : name;
}

}  // namespace ulpgate
