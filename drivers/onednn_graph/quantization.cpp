#include "drivers/onednn_graph/quantization.hpp"

#include <algorithm>
#include <string>
#include <vector>

#include "core/text.hpp"
#include "drivers/common/values.hpp"
#include "drivers/onednn_graph/translator.hpp"

namespace ulpgate::onednn_graph {
namespace {

Dims group_counts(const Op& op, const Dims& src) {
  const Dims groups = op.attrs.integers("group_shape");
  const auto divides = [](int64_t group, int64_t extent) {
    return group > 0 && extent % group == 0;
  };
  if (!std::ranges::equal(groups, src, divides)) {
    throw InputError("group_shape {} does not divide {}", to_string(groups), to_string(src));
  }
  Dims counts = src;
  std::ranges::transform(src, groups, counts.begin(), std::divides());
  return counts;
}

std::string kind_of(const Op& op) {
  return parse_choice(op.attr("qtype", "per_tensor"), {"per_tensor", "per_channel", "per_group"});
}

// The shape of the scales and of the zero points, aligned with src from the back.
Dims parameter_dims(const Op& op, const Dims& src) {
  if (kind_of(op) == "per_tensor") return {1};
  if (kind_of(op) == "per_group") return group_counts(op, src);
  const int64_t axis = normalize_axis(parse_integer(op.attr("axis", "1")), src.size());
  Dims dims(src.size() - axis, 1);
  dims.front() = src[axis];
  return dims;
}

// A fill holds no list, so several values are drawn anew over their range.
std::string fill_like(const std::string& list) {
  std::vector<double> values;
  for (const std::string& value : split(list, ',')) values.push_back(parse_real(value));
  const auto [least, most] = std::ranges::minmax(values);
  return least == most ? fmt::format("constant:value={}", least)
                       : fmt::format("uniform:min={}:max={}", least, most);
}

}  // namespace

void static_conversion(Translator& to, const char* op) {
  std::vector<Port> ports{{"src", to.input(0)}};
  const Dims dims = parameter_dims(to.op(), to.tensor(ports[0].tensor).dims);
  const auto add = [&](const char* role, DType dtype, const std::string& values) {
    ports.push_back({role, to.add_parameter(role, dtype, dims, fill_like(values))});
  };
  add("scale", DType::f32, to.op().attrs.text("scales"));
  if (const std::string zps = to.op().attr("zps", ""); !zps.empty()) {
    add("zero_point", DType::s32, zps);
  }
  to.add_result(op, {}, ports);
}

void dynamic_conversion(Translator& to, const char* op) {
  std::vector<Port> ports{{"src", to.input(0)}};
  const Dims src = to.tensor(ports[0].tensor).dims;
  const auto parameter = [&](size_t index) {
    const Dims dims = parameter_dims(to.op(), src);
    if (kind_of(to.op()) == "per_group") return to.input(index, dims);
    to.input(index, Dims{dims.front()});
    return to.reshaped_input(index, dims);
  };
  ports.push_back({"scale", parameter(1)});
  if (to.op().inputs.size() > 2) ports.push_back({"zero_point", parameter(2)});
  to.add_result(op, {}, ports);
}

}  // namespace ulpgate::onednn_graph
