#include <array>

#include "backends/model/kernels.hpp"

namespace ulpgate::model {
namespace {

// Element i of `from`, in row-major order, becomes element i of `to`.
void transfer(const Call& call, const View& from, const View& to) {
  // Moving data is no arithmetic, so a device that flushes subnormals still moves them.
  // When fused, the types may differ only because an inner tensor is held in f32.
  Arithmetic arithmetic = call.arithmetic;
  if (from.dtype == to.dtype || arithmetic.fuse) arithmetic.flush = Flush::none;
  if (from.dtype == to.dtype) arithmetic.fp8_overflows = true;  // An infinity stays one
  const Call mover{.arithmetic = arithmetic};
  const View source = from.coalesced();
  const View target = to.coalesced();
  call.for_each_piece(to.count(), [&](int64_t first, int64_t end) {
    std::array<double, piece_size> piece;
    const std::span<double> values = std::span(piece).first(end - first);
    mover.load(source, first, values);
    if (call.has("moved-through-f32")) Format{}.round(values);
    if (call.has("moved-through-tf32")) Format::with_bits(11).round(values);
    mover.store(target, first, values);
  });
}

}  // namespace

void reorder(const Call& call) { transfer(call, call.src(), call.dst()); }

void transpose(const Call& call) {
  const Dims perm = call.attrs.integers("perm");
  Dims inverse(perm.size());
  for (int64_t axis = 0; axis < std::ssize(perm); ++axis) inverse[perm[axis]] = axis;
  transfer(call, call.src().permuted(call.has("inverse-permutation") ? inverse : perm), call.dst());
}

void broadcast(const Call& call) {
  View stretched = call.src().broadcast(call.dst().dims);
  if (call.has("broadcast-repeats-whole")) {
    stretched = call.src();
    stretched.dims.insert(stretched.dims.begin(), call.dst().count() / call.src().count());
    stretched.strides.insert(stretched.strides.begin(), 0);
  }
  transfer(call, stretched, call.dst());
}

void concat(const Call& call) {
  const int64_t axis = call.has("concat-appends-memory") ? 0 : call.attrs.integer("axis");
  View dst = call.dst();
  if (call.has("concat-appends-memory")) dst = {dst.dtype, {dst.count()}, {1}, dst.data};
  int64_t first = 0;
  for (size_t index = 0; index < call.inputs.size(); ++index) {
    const View& part = call.inputs.at("src" + std::to_string(index));
    const int64_t extent = part.count() / (dst.count() / dst.dims[axis]);
    transfer(call, part, dst.sliced(axis, first, extent));
    first += extent;
  }
}

void gen_index(const Call& call) {
  const int64_t axis = call.attrs.integer("axis");
  const int64_t extent = call.dst().dims[axis];
  const int64_t repeats = row_major_strides(call.dst().dims)[axis];
  const int64_t origin = call.has("index-from-one") ? 1 : 0;
  const View dst = call.dst().coalesced();
  call.for_each_piece(dst.count(), [&](int64_t first, int64_t end) {
    std::array<double, piece_size> piece;
    for (int64_t i = first; i < end; ++i) {
      const int64_t index = origin + i / repeats % extent;
      piece[i - first] = static_cast<double>(index);
    }
    call.store(dst, first, std::span(piece).first(end - first));
  });
}

}  // namespace ulpgate::model
