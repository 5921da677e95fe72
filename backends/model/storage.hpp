#pragma once

#include <cstddef>
#include <memory>

#include "core/graph.hpp"
#include "core/view.hpp"

namespace ulpgate::model {

// A tensor in memory: the harness's, or the model's own. Each element has a byte or more.
struct Storage {
  DType dtype = DType::f32;
  Dims dims;
  Layout layout;
  std::byte* data = nullptr;
  std::shared_ptr<std::byte> owned;

  // Filled with zeros.
  static Storage allocate(DType dtype, const Dims& dims, const Layout& layout);

  int64_t span() const { return layout.span(dims); }
  size_t bytes() const { return span() * info(dtype).bytes; }
  // The layout must be plain.
  View view() const { return {dtype, dims, layout.strides, data}; }
  // With its gaps and padding.
  Storage clone() const;
  // A copy in another layout.
  Storage rearranged(const Layout& to) const;
};

// Between any two layouts. Both tensors have the same dims and type.
void copy_elements(const Storage& from, const Storage& to);

// Elements of 4 bits lie two to a byte in the harness's memory. These move all of a tensor's span
// between that and a byte each. `first_shift` is that of the even elements: 0, if all is well.
void unpack(const std::byte* packed, const Storage& to, int first_shift);
void pack(const Storage& from, std::byte* packed);

}  // namespace ulpgate::model
