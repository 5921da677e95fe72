#include "drivers/common/quantization.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/error.hpp"
#include "core/text.hpp"
#include "drivers/common/values.hpp"

namespace ulpgate {
namespace {

std::string tensor_name(std::string_view argument) {
  const std::string word = lowercase(argument);
  if (word.starts_with("msrc") || word.starts_with("attr_post_op_dw")) {
    throw Unsupported("ulpgate has no driver with the argument {}", word);
  }
  const std::string name = parse_choice(word, {"src", "src0", "src1", "wei", "dst"});
  return name == "src0" ? "src" : name;
}

// `fields` are ARG:MASK[:VALUE][:DT[:GROUPS]], with a VALUE only where the mask is empty.
QuantParameter parse_parameter(std::vector<std::string> fields, QuantParameter parameter) {
  const std::string text = join(fields, ":");
  if (fields.size() < 2 || std::ranges::contains(fields, "")) {
    throw InputError("expected ARG:MASK[:VALUE][:DT[:GROUPS]], got '{}'", text);
  }
  parameter.policy = lowercase(fields[1]);
  if (parameter.policy == "mx" || parameter.policy == "dynamic_fp") {
    throw Unsupported("ulpgate has no scales that the kernel computes ({})", parameter.policy);
  }
  if (!parameter.is_on_host() && parse_mask(parameter.policy, 1) != 0) {
    parameter.value.clear();
  } else if (fields.size() > 2) {
    parameter.value = fields[2];
    fields.erase(fields.begin() + 2);
  }
  if (fields.size() > 2) parameter.dtype = parse_dtype(fields[2]);
  if (fields.size() > 3) parameter.groups = parse_dims(fields[3]);
  const bool are_groups_valid =
      fields.size() < 4 || (parameter.groups.size() == 2 && std::ranges::min(parameter.groups) > 0);
  if (fields.size() > 4 || !are_groups_valid) {
    throw InputError("expected two positive groups at the end, such as 32x1, got '{}'", text);
  }
  return parameter;
}

// A value that its type cannot hold would be tested as another one.
void check_zero_point(const QuantParameter& zero_point) {
  if (info(zero_point.dtype).is_float) {
    throw InputError("expected an integer type for a zero point, got {}",
                     to_string(zero_point.dtype));
  }
  if (zero_point.value.empty()) return;
  const double value = parse_real(zero_point.value);
  if (!std::isfinite(value) || round_to(zero_point.dtype, value) != value) {
    throw InputError("expected a zero point that {} holds, got {}", to_string(zero_point.dtype),
                     zero_point.value);
  }
}

void check_scale(const QuantParameter& scale) {
  if (scale.value.empty()) return;
  const double value = parse_real(scale.value);
  if (!std::isfinite(value) || value < 0) {
    throw InputError("expected a finite scale of 0 or more, got {}", scale.value);
  }
}

}  // namespace

Dims QuantParameter::dims(const Dims& tensor, size_t channel_axis) const {
  Dims dims = masked_dims(tensor, is_on_host() ? 0 : parse_mask(policy, channel_axis));
  if (groups.size() > dims.size()) throw Unsupported("groups need a tensor of rank 2 or more");
  for (size_t place = 0; place < groups.size(); ++place) {
    int64_t& extent = dims[dims.size() - groups.size() + place];
    if (extent == 1) continue;
    if (extent % groups[place] != 0) throw Unsupported("a group must divide its axis");
    extent /= groups[place];
  }
  return dims;
}

Quantizations parse_quantizations(std::string_view scales, std::string_view zero_points) {
  Quantizations tensors;
  for (const std::string& entry : split_entries(scales)) {
    const std::vector<std::string> fields = split(entry, ':');
    Quantization& tensor = tensors[tensor_name(fields.front())];
    check_scale(tensor.scale.emplace(parse_parameter(fields, {"", "1", DType::f32})));
  }
  for (const std::string& entry : split_entries(zero_points)) {
    const std::vector<std::string> fields = split(entry, ':');
    Quantization& tensor = tensors[tensor_name(fields.front())];
    check_zero_point(tensor.zero_point.emplace(parse_parameter(fields, {"", "0", DType::s32})));
  }
  return tensors;
}

}  // namespace ulpgate
