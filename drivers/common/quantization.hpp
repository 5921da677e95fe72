#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "core/graph.hpp"

// The values of --attr-scales and --attr-zero-points.
namespace ulpgate {

// The scales, or the zero points, of one tensor.
struct QuantParameter {
  std::string policy;  // Which axes of the tensor it has: a name, or a mask
  std::string value;   // If there is a single one
  DType dtype;
  Dims groups;  // How many elements of the last two axes share a value

  bool is_on_host() const { return policy == "host_scalar"; }
  // `channel_axis` is the axis that per_oc means. Throws Unsupported if the groups do not fit.
  Dims dims(const Dims& tensor, size_t channel_axis) const;
};

struct Quantization {
  std::optional<QuantParameter> scale;
  std::optional<QuantParameter> zero_point;
};

// By tensor: src, src1, wei or dst.
using Quantizations = std::map<std::string, Quantization>;

Quantizations parse_quantizations(std::string_view scales, std::string_view zero_points);

}  // namespace ulpgate
