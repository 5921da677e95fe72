#include "backends/model/storage.hpp"

#include <cstdlib>
#include <cstring>
#include <new>
#include <span>
#include <vector>

namespace ulpgate::model {
namespace {

// For each axis, the bytes that each index along it adds to an element's address.
std::vector<Dims> byte_offsets(const Storage& storage) {
  std::vector<Dims> offsets(storage.dims.size());
  for (int64_t axis = 0; axis < std::ssize(offsets); ++axis) {
    for (int64_t index = 0; index < storage.dims[axis]; ++index) {
      offsets[axis].push_back(storage.layout.offset(axis, index) * info(storage.dtype).bytes);
    }
  }
  return offsets;
}

template <size_t bytes>
void copy_axes(const std::byte* from, std::span<const Dims> from_offsets, std::byte* to,
               std::span<const Dims> to_offsets) {
  if (from_offsets.empty()) {
    std::memcpy(to, from, bytes);
    return;
  }
  for (size_t i = 0; i < from_offsets[0].size(); ++i) {
    copy_axes<bytes>(from + from_offsets[0][i], from_offsets.subspan(1), to + to_offsets[0][i],
                     to_offsets.subspan(1));
  }
}

}  // namespace

Storage Storage::allocate(DType dtype, const Dims& dims, const Layout& layout) {
  Storage storage{dtype, dims, layout};
  // calloc gets large blocks from the system already zeroed.
  storage.owned.reset(static_cast<std::byte*>(std::calloc(storage.bytes() + 1, 1)),
                      [](std::byte* block) { std::free(block); });
  storage.data = storage.owned.get();
  if (storage.data == nullptr) throw std::bad_alloc();
  return storage;
}

Storage Storage::clone() const {
  Storage copy = allocate(dtype, dims, layout);
  std::memcpy(copy.data, data, bytes());
  return copy;
}

Storage Storage::rearranged(const Layout& to) const {
  Storage copy = allocate(dtype, dims, to);
  copy_elements(*this, copy);
  return copy;
}

void copy_elements(const Storage& from, const Storage& to) {
  const int bytes = info(from.dtype).bytes;
  const auto copy_all = bytes == 4 ? copy_axes<4> : bytes == 2 ? copy_axes<2> : copy_axes<1>;
  copy_all(from.data, byte_offsets(from), to.data, byte_offsets(to));
}

void unpack(const std::byte* packed, const Storage& to, int first_shift) {
  for (int64_t i = 0, span = to.span(); i < span; ++i) {
    to.data[i] = packed[i / 2] >> (i % 2 * 4 ^ first_shift) & std::byte{15};
  }
}

void pack(const Storage& from, std::byte* packed) {
  for (int64_t i = 0, span = from.span(); i < span; ++i) {
    const int64_t shift = i % 2 * 4;
    packed[i / 2] = (packed[i / 2] & ~(std::byte{15} << shift)) | from.data[i] << shift;
  }
}

}  // namespace ulpgate::model
