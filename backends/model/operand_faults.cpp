#include <algorithm>
#include <cstring>

#include "backends/model/faults.hpp"

namespace ulpgate::model {
namespace {

// The kernel takes an attribute to have this value.
struct Misreading {
  Fault fault;
  std::string_view op;  // Empty for any op that has the key
  const char* key;
  const char* value;
};

constexpr Misreading misreadings[] = {
    {"eps-ignored", "", "eps", "0"},
    {"rms-subtracts-mean", "lnorm", "rms", "false"},
    {"softmax-over-first-axis", "softmax", "axis", "0"},
    {"inf-as-zero-ignored", "softmax", "inf_as_zero", "false"},
    {"alpha-taken-as-one", "eltwise", "alpha", "1"},
    {"sum-scale-ignored", "accumulate", "scale", "1"},
    {"norm-always-l2", "reduce", "p", "2"},
};

void assume_row_major(Storage& tensor) { tensor.layout = row_major(tensor.dims); }

void assume_column_major(Storage& tensor) {
  Dims order = all_axes(tensor.dims.size());
  std::ranges::reverse(order);
  tensor.layout = dense_layout(tensor.dims, order);
}

void stay_on_first_axis(Storage& tensor) {
  if (!tensor.dims.empty()) tensor.layout.strides[0] = 0;
}

void transpose_tiles(Storage& tensor) { std::ranges::reverse(tensor.layout.blocks); }

template <int bits>
void wrap_offsets(Storage& tensor) {
  const size_t period = (size_t{1} << bits) * info(tensor.dtype).bytes;
  const size_t size = tensor.bytes();
  if (size <= period) return;
  tensor = tensor.clone();
  for (size_t at = period; at < size; at += period)
    std::copy_n(tensor.data, std::min(period, size - at), tensor.data + at);
}

// Each index along the axis gets what belongs to the one before it.
template <int64_t from_end>
void lag_by_one(Storage& tensor) {
  const int64_t axis = std::ssize(tensor.dims) - from_end;
  if (axis < 0 || tensor.dims[axis] < 2) return;
  const Storage old = tensor.rearranged(row_major(tensor.dims));
  tensor = old.clone();
  const int64_t rest = tensor.dims[axis] - 1;
  copy(old.view().sliced(axis, 0, rest), tensor.view().sliced(axis, 1, rest));
}

void stay_on_first_channel(Storage& tensor) {
  if (!tensor.dims.empty()) tensor.layout.strides.back() = 0;
}

template <DType real, DType assumed>
void mistake_type(Storage& tensor) {
  if (tensor.dtype == real) tensor.dtype = assumed;
}

template <double (*change)(double)>
void change_values(Storage& tensor) {
  const Storage old = tensor.rearranged(row_major(tensor.dims));
  const DType wide = info(old.dtype).is_float ? DType::f32 : DType::s32;
  tensor = Storage::allocate(wide, old.dims, old.layout);
  const View from = old.view();
  const View to = tensor.view();
  for (int64_t i = 0; i < from.count(); ++i) to.set(i, change(from.get(i)));
}

double to_zero(double /*value*/) { return 0; }
double negated(double value) { return -value; }
double cut_to_bf16(double value) { return to_bf16(value); }

// The kernel gets the addresses or the values of one tensor wrong. Roles such as wei_scale exist
// only in a fused matmul.
struct Misaddressing {
  Fault fault;
  std::string_view role;
  void (*change)(Storage& tensor);
};

constexpr Misaddressing misaddressings[] = {
    {"src-strides-ignored", "src", assume_row_major},
    {"wei-strides-ignored", "wei", assume_row_major},
    {"dst-strides-ignored", "dst", assume_row_major},
    {"variance-strides-ignored", "var", assume_row_major},
    {"first-batch-of-wei", "wei", stay_on_first_axis},
    {"first-scale-for-all", "scale", stay_on_first_axis},
    {"first-row-of-src1", "src1", stay_on_first_axis},
    {"tiles-transposed", "src", transpose_tiles},
    {"offsets-wrap", "src", wrap_offsets<16>},
    {"offsets-wrap-at-31-bits", "src", wrap_offsets<31>},
    {"u8-read-as-s8", "src", mistake_type<DType::u8, DType::s8>},
    {"s4-not-sign-extended", "src", mistake_type<DType::s4, DType::u4>},
    {"s4-not-sign-extended", "wei", mistake_type<DType::s4, DType::u4>},
    {"zero-point-lost", "zero_point", change_values<to_zero>},
    {"zero-point-lost", "src_zero_point", change_values<to_zero>},
    {"zero-point-sign", "zero_point", change_values<negated>},
    {"zero-point-sign", "src_zero_point", change_values<negated>},
    {"scale-in-bf16", "scale", change_values<cut_to_bf16>},
    {"scale-in-bf16", "wei_scale", change_values<cut_to_bf16>},
    {"scale-of-first-channel", "wei_scale", stay_on_first_channel},
    {"scale-of-previous-channel", "wei_scale", lag_by_one<1>},
    {"scale-of-previous-group", "wei_scale", lag_by_one<2>},
    {"group-scales-transposed", "wei_scale", assume_column_major},
};

// The reshape keeps the memory of `src` and only relabels it. Where `src` is padded or tiled, that
// memory is read as if it were dense; otherwise it is read as if it had the padding of `dst`.
Storage relabelled(const Storage& src, const Tensor& declared_src, const Tensor& dst) {
  const Storage memory = src.rearranged(declared_src.layout);
  const bool src_is_dense = declared_src.layout == row_major(src.dims);
  Storage result =
      Storage::allocate(src.dtype, dst.dims, src_is_dense ? dst.layout : row_major(dst.dims));
  std::memcpy(result.data, memory.data, std::min(result.bytes(), memory.bytes()));
  return result;
}

// Packed weights are cached by shape alone.
void reuse_weights(Storage& wei, Storage& cache) {
  if (cache.dims != wei.dims || cache.dtype != wei.dtype) cache = wei.clone();
  wei = cache;
}

}  // namespace

void misread_attrs(const Arithmetic& arithmetic, std::string_view op, Attrs& attrs) {
  for (const Misreading& misreading : misreadings) {
    if (arithmetic.has(misreading.fault) && (misreading.op.empty() || misreading.op == op)) {
      attrs.values[misreading.key] = misreading.value;
    }
  }
  if (arithmetic.has("gelu-tanh-for-erf") && op == "eltwise" && attrs.text("alg") == "gelu_erf") {
    attrs.values["alg"] = "gelu_tanh";
  }
}

void misaddress(const Arithmetic& arithmetic, const Graph& graph, const Node& node,
                Operands& operands, Storage& cache) {
  for (const auto& [fault, role, change] : misaddressings) {
    if (!arithmetic.has(fault)) continue;
    for (auto* tensors : {&operands.inputs, &operands.outputs}) {
      if (const auto found = tensors->find(role); found != tensors->end()) change(found->second);
    }
  }
  if (arithmetic.has("reshape-ignores-padding") && node.op == "reshape") {
    Storage& src = operands.inputs.at("src");
    src = relabelled(src, graph.input(node, "src"), graph.dst(node));
  }
  if (arithmetic.has("stale-weights") && node.op == "matmul") {
    reuse_weights(operands.inputs.at("wei"), cache);
  }
}

}  // namespace ulpgate::model
