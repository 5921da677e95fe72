#include "core/error.hpp"
#include "reference/ops/norm/norm.hpp"

namespace ulpgate {
namespace {

// src is batch x channels x any further axes. Each of `groups` runs of channels has statistics of
// its own in each item of the batch, and each channel has a scale and a shift.
class GroupNorm : public NormOp {
 public:
  GroupNorm()
      : NormOp("gnorm", {{"groups", AttrSpec::Type::integer},
                         {"eps", AttrSpec::Type::real, "1e-5"},
                         {"training", AttrSpec::Type::flag, "false"}}) {}

  NormShape shape(const Dims& src, const Node& node) const override {
    if (src.size() < 2) throw InputError("src needs two axes or more, got {}", to_string(src));
    const int64_t groups = node.attrs.integer("groups");
    if (groups < 1 || src[1] < groups || src[1] % groups != 0) {
      throw InputError("{} channels do not make {} equal groups", src[1], groups);
    }
    return {.axes = other_axes({0, 1}, src.size()),
            .affine_axes = {1},
            .pooled_axis = 1,
            .pool = src[1] / groups};
  }
};

}  // namespace

const Op& gnorm_op() {
  static const GroupNorm op;
  return op;
}

}  // namespace ulpgate
