#include "core/view.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/layout.hpp"
#include "core/parallel.hpp"
#include "core/runs.hpp"
#include "core/simd/bits.hpp"
#include "core/simd/convert.hpp"
#include "core/simd/loop.hpp"
#include "core/simd/transpose.hpp"

namespace ulpgate {
namespace {

enum class Direction : uint8_t { gather, scatter };

// Shorter runs are cheaper to collect first and convert together.
constexpr int64_t long_run = 24;

bool has_long_runs(const View& view, int64_t stride) {
  return view.strides.back() == stride && (view.dims.back() >= long_run || view.dims.size() == 1);
}

template <Direction direction, size_t bytes>
void move_elements(const View& view, int64_t first, int64_t count, std::byte* dense) {
  const int64_t stride = view.strides.back();
  std::byte* const data = view.data;
  for_each_run(view.dims, view.strides, first, count, [=](auto offset, auto length, auto done) {
    const auto move = [=](int64_t i, size_t size) {
      std::byte* strided = data + (offset + i * stride) * bytes;
      std::byte* packed = dense + (done + i) * bytes;
      const bool gathers = direction == Direction::gather;
      std::memcpy(gathers ? packed : strided, gathers ? strided : packed, size);
    };
    if (stride == 1 && length >= long_run) return move(0, length * bytes);
    for (int64_t i = 0; i < length; ++i) move(i, bytes);
  });
}

// Moves bits, unconverted, between a view and a dense array.
template <Direction direction>
void move_bits(const View& view, int64_t first, int64_t count, void* dense) {
  auto* bytes = static_cast<std::byte*>(dense);
  with_bits_type(info(view.dtype).bytes, [&]<class T>(T) {
    move_elements<direction, sizeof(T)>(view, first, count, bytes);
  });
}

struct alignas(64) RawStrip : std::array<std::byte, strip_length * sizeof(double)> {};

template <class T>
void write_values(const View& view, int64_t first, int64_t count, const T* values) {
  if (has_long_runs(view, 1)) {
    return for_each_run(view.dims, view.strides, first, count,
                        [&](auto at, auto length, auto done) {
                          store_elements(view.dtype, values + done, length,
                                         view.data + at * info(view.dtype).bytes);
                        });
  }
  RawStrip raw;
  for (int64_t done = 0; done < count; done += strip_length) {
    const int64_t length = std::min(strip_length, count - done);
    store_elements(view.dtype, values + done, length, raw.data());
    move_bits<Direction::scatter>(view, first + done, length, raw.data());
  }
}

// Merges the axes that both views allow to be merged, so that they keep the same dims.
void coalesce_together(View& a, View& b) {
  size_t kept = 0;
  for (size_t axis = 1; axis < a.dims.size(); ++axis) {
    const int64_t extent = a.dims[axis];
    const bool merges = a.dims[kept] == 1 || (a.strides[kept] == a.strides[axis] * extent &&
                                              b.strides[kept] == b.strides[axis] * extent);
    if (!merges) ++kept;
    a.dims[kept] = merges ? a.dims[kept] * extent : extent;
    a.strides[kept] = a.strides[axis];
    b.strides[kept] = b.strides[axis];
  }
  for (Dims* list : {&a.dims, &a.strides, &b.strides}) list->resize(kept + 1);
  b.dims = a.dims;
}

// Takes a short row that is contiguous in both views for one wider element, so that layouts which
// interleave pairs or fours are a transposition too.
void fuse_short_rows(View& a, View& b) {
  const int64_t run = a.dims.back();
  const int64_t bytes = run * info(a.dtype).bytes;
  const auto has_whole_rows = [&](const View& view) {
    return view.strides.back() == 1 && std::bit_cast<uintptr_t>(view.data) % bytes == 0 &&
           std::all_of(view.strides.begin(), view.strides.end() - 1,
                       [&](int64_t stride) { return stride % run == 0; });
  };
  if (a.dims.size() == 1 || run == 1 || (bytes != 2 && bytes != 4) || !has_whole_rows(a) ||
      !has_whole_rows(b))
    return;
  for (View* view : {&a, &b}) {
    view->dtype = bytes == 2 ? DType::f16 : DType::f32;
    view->dims.pop_back();
    view->strides.pop_back();
    for (int64_t& stride : view->strides) stride /= run;
  }
}

// Elements are adjacent along `axis` in `from`, and along the last one in `to`. Patches of a few
// cache lines each way use every line whole.
void copy_transposed(const View& from, const View& to, int64_t axis) {
  const int64_t last = std::ssize(to.dims) - 1;
  const int bytes = info(to.dtype).bytes;
  constexpr int64_t edge = 64;
  const int64_t width = std::min(to.dims[axis], edge * std::max<int64_t>(edge / to.dims[last], 1));
  const int64_t height = std::min(to.dims[last], edge * edge / width);
  const auto corners_of = [&](View view) {
    view.dims[axis] = ceil_div(view.dims[axis], width);
    view.dims[last] = ceil_div(view.dims[last], height);
    view.strides[axis] *= width;
    view.strides[last] *= height;
    return view;
  };
  const View sources = corners_of(from);
  const View targets = corners_of(to);
  const int64_t patches_below = row_major_strides(targets.dims)[axis];
  parallel_ranges(targets.count(), width * height, [&](int64_t first, int64_t end) {
    for (int64_t patch = first; patch < end; ++patch) {
      const int64_t row = patch % targets.dims[last] * height;
      const int64_t column = patch / patches_below % targets.dims[axis] * width;
      transpose_elements(bytes, {sources.address(patch), from.strides[last]},
                         std::min(height, to.dims[last] - row),
                         std::min(width, to.dims[axis] - column),
                         {targets.address(patch), to.strides[axis]});
    }
  });
}

}  // namespace

std::byte* View::address(int64_t index) const {
  int64_t offset = 0;
  for_each_run(dims, strides, index, 1, [&](int64_t at, int64_t, int64_t) { offset = at; });
  return data + offset * info(dtype).bytes;
}

void View::read(int64_t first, int64_t count, double* values) const {
  const int64_t bytes = info(dtype).bytes;
  if (has_long_runs(*this, 1)) {
    return for_each_run(dims, strides, first, count, [&](auto offset, auto length, auto done) {
      load_elements(dtype, data + offset * bytes, length, values + done);
    });
  }
  if (has_long_runs(*this, 0)) {
    return for_each_run(dims, strides, first, count, [&](auto offset, auto length, auto done) {
      const double value = load_element(dtype, data + offset * bytes);
      simd_for(length, [=](int64_t i) { values[done + i] = value; });
    });
  }
  RawStrip raw;
  for (int64_t done = 0; done < count; done += strip_length) {
    const int64_t length = std::min(strip_length, count - done);
    move_bits<Direction::gather>(*this, first + done, length, raw.data());
    load_elements(dtype, raw.data(), length, values + done);
  }
}

void View::write(int64_t first, int64_t count, const double* values) const {
  write_values(*this, first, count, values);
}

void View::write(int64_t first, int64_t count, const float* values) const {
  write_values(*this, first, count, values);
}

View View::permuted(const Dims& order) const {
  return {dtype, permute(dims, order), permute(strides, order), data};
}

View View::broadcast(const Dims& to) const {
  View repeated{dtype, to, Dims(to.size(), 0), data};
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] > 1) repeated.strides[to.size() - dims.size() + axis] = strides[axis];
  }
  return repeated;
}

View View::stretched(const Dims& to) const {
  if (element_count(to) == 0) return {dtype, {0}, {1}, data};
  const size_t added = to.size() - dims.size();
  View split{dtype, Dims(to.begin(), to.end() - std::ssize(dims)), Dims(added, 0), data};
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    split.dims.insert(split.dims.end(), {dims[axis], to[added + axis] / dims[axis]});
    split.strides.insert(split.strides.end(), {strides[axis], 0});
  }
  return split.coalesced();
}

View View::sliced(int64_t axis, int64_t first, int64_t extent) const {
  View slice = *this;
  slice.dims[axis] = extent;
  slice.data += first * strides[axis] * info(dtype).bytes;
  return slice;
}

View View::coalesced() const {
  View merged{dtype, {}, {}, data};
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] == 1) continue;
    if (!merged.dims.empty() && merged.strides.back() == strides[axis] * dims[axis]) {
      merged.dims.back() *= dims[axis];
      merged.strides.back() = strides[axis];
    } else {
      merged.dims.push_back(dims[axis]);
      merged.strides.push_back(strides[axis]);
    }
  }
  return merged.dims.empty() ? View{dtype, {1}, {1}, data} : merged;
}

View View::in_memory_order() const { return permuted(memory_order(dims, strides)).coalesced(); }

void copy(const View& from, const View& to) {
  if (to.count() == 0) return;
  const Dims order = memory_order(to.dims, to.strides);
  View source = from.permuted(order);
  View target = to.permuted(order);
  coalesce_together(source, target);
  if (from.dtype == to.dtype) fuse_short_rows(source, target);
  const int64_t adjacent = std::ranges::find(source.strides, 1) - source.strides.begin();
  if (from.dtype == to.dtype && target.strides.back() == 1 &&
      adjacent + 1 < std::ssize(target.dims) && target.dims[adjacent] * target.dims.back() >= 64) {
    return copy_transposed(source, target, adjacent);
  }
  source = source.coalesced();
  target = target.coalesced();
  parallel_pieces(target.count(), strip_length, [&](int64_t first, int64_t count) {
    StripOf<double> values;
    if (from.dtype == to.dtype) {
      move_bits<Direction::gather>(source, first, count, values.data());
      move_bits<Direction::scatter>(target, first, count, values.data());
    } else {
      source.read(first, count, values.data());
      target.write(first, count, values.data());
    }
  });
}

}  // namespace ulpgate
