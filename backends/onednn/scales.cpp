#include <string>

#include "backends/onednn/primitive.hpp"
#include "core/error.hpp"

// How quantize and dequantize nodes become the attributes of a primitive.
namespace ulpgate::onednn {
namespace {

// The mask and the groups of a parameter with the extents `own`, for a tensor of the same rank.
QuantAttribute spread_over(const Dims& tensor, const Dims& own) {
  QuantAttribute spread{.dims = own};
  const size_t rank = tensor.size();
  bool is_grouped = false;
  for (size_t axis = 0; axis < rank; ++axis) {
    if (own[axis] == 1) continue;
    spread.mask |= 1 << axis;
    if (own[axis] == tensor[axis]) continue;
    if (rank < 2 || axis + 2 < rank) throw Unsupported("oneDNN has groups on two last axes only");
    is_grouped = true;
  }
  if (is_grouped) {
    spread.mask |= 3 << (rank - 2);
    spread.groups = {group_along(tensor[rank - 2], own[rank - 2]),
                     group_along(tensor.back(), own.back())};
  }
  // An axis of extent 1 fits either way, and kernels take few masks with holes.
  const int lowest = spread.mask & -spread.mask;
  for (size_t axis = 0; axis < rank; ++axis) {
    const int bit = 1 << axis;
    if (tensor[axis] == 1 && lowest < bit && bit < spread.mask) spread.mask |= bit;
  }
  return spread;
}

int argument_of(std::string_view role) {
  return role == "wei" ? DNNL_ARG_WEIGHTS : role == "src1" ? DNNL_ARG_SRC_1 : DNNL_ARG_SRC;
}

}  // namespace

void Call::add_conversion(Attributes& attributes, dnnl::post_ops& list, const Node& conversion,
                          int argument) {
  const auto with_leading_ones = [&](Dims dims) {
    dims.insert(dims.begin(), dst.dims.size() - dims.size(), 1);
    return dims;
  };
  const Dims tensor = with_leading_ones(graph.dst(conversion).dims);
  for (const std::string role : {"scale", "zero_point"}) {
    if (!conversion.input(role)) continue;
    const Operand given = input(conversion, role);
    QuantAttribute attribute = spread_over(tensor, with_leading_ones(given.dims));
    attribute.argument = argument;
    attribute.type = type_of(given.dtype);
    attribute.is_on_host = conversion.attrs.flag("host_" + role);
    if (attribute.is_on_host && attribute.mask != 0) {
      throw Unsupported("oneDNN takes only a single value from the host");
    }
    const Binding binding = role == "scale" ? set_scales(attributes, list, node, attribute)
                                            : set_zero_points(attributes, attribute);
    Operand& bound = arguments[binding.argument];
    bound = program.converted(given, given.dtype, row_major(given.dims));
    bound.desc = binding.desc;
  }
}

void Call::add_input_scales(Attributes& attributes, dnnl::post_ops& list) {
  if (node.op == "dequantize") add_conversion(attributes, list, node, DNNL_ARG_SRC);
  if (fusion_.result_scale) add_conversion(attributes, list, *fusion_.result_scale, DNNL_ARG_SRC);
  // oneDNN 2 applies only the first scale in its kernel, and that of wei is the one that varies.
  for (auto port = node.inputs.rbegin(); port != node.inputs.rend(); ++port) {
    if (const Node* decoder = fusion_.decoder_of(port->tensor)) {
      add_conversion(attributes, list, *decoder, argument_of(port->role));
    }
  }
}

void Call::add_dst_scales(Attributes& attributes, dnnl::post_ops& list) {
  const Node* encoder = node.op == "quantize" ? &node : fusion_.encoder;
  if (encoder == nullptr) return;
  if (encoder == &node && !post_ops.empty()) {
    throw Unsupported("oneDNN quantizes only after the post-ops");
  }
  add_conversion(attributes, list, *encoder, DNNL_ARG_DST);
}

}  // namespace ulpgate::onednn
