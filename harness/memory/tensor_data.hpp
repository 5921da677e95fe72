#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/graph.hpp"
#include "core/view.hpp"
#include "harness/memory/buffer.hpp"
#include "harness/memory/placement.hpp"
#include "harness/memory/poison.hpp"

namespace ulpgate {

// One tensor's values: in its own layout for the kernel, and as a strided view for the harness.
// The two are the same unless the type is packed, or the layout is blocked or has gaps. Then there
// is a second copy, or for a large input only a slab of one: it takes both forms in turn in one
// memory.
class TensorData {
 public:
  TensorData(const Tensor& tensor, MemoryNeeds needs);
  // Dense, in the memory order of `like`, and never shown to a kernel.
  TensorData(const Tensor& like, DType dtype);

  // What it holds besides Tensor::bytes().
  static size_t bytes_beside(const Tensor& tensor);

  const View& view() const { return view_; }
  const Layout& layout() const { return layout_; }
  const Buffer& buffer() const { return buffer_; }
  // Whether the view is just what a kernel sees.
  bool is_viewed_as_stored() const { return !dense_; }

  bool is_skewed() const { return is_skewed_; }
  // Of the bytes that a kernel sees.
  uint64_t checksum() const;

  // Makes it an input, after the view has been written: gaps get poison, and tile padding the zeros
  // that libraries expect there. The view is not to be read until withdraw().
  void publish();
  void withdraw();
  bool is_unchanged() const;
  // For an input whose view has been written again since.
  void forget_publication();

  // Makes it an output: poison everywhere or, in place, the input's bytes.
  void poison(const TensorData* in_place);
  // Brings the kernel's result into the view. False if it wrote anywhere but the elements and the
  // tile padding.
  bool collect();
  // As collect() found it.
  bool has_zero_padding() const { return has_zero_padding_; }

  // A narrow type has no bits that a result cannot have, so an element that holds the poison proves
  // nothing. Only a second run, on the other poison, tells whether it was written.
  bool may_be_unwritten() const;
  void poison_for_second_run();
  struct Unwritten {
    int64_t count = 0;
    Dims first;
  };
  Unwritten unwritten(const TensorData& second_run) const;

 private:
  void start_as(Poison poison);
  void poison_margins();
  // Between a view and memory in the tensor's layout, with at least a byte for each element.
  void place(const View& plain, std::span<std::byte> image) const;
  bool take_from(std::span<std::byte> image);
  bool is_rearranged() const;
  // The same elements in dense_.
  View set_aside(View slab) const;

  Layout layout_;
  Buffer buffer_;
  std::optional<Buffer> dense_;  // Holds the view, or else one slab at a time
  View view_;
  std::vector<Slab> slabs_;  // Where the view and the layout take turns in buffer_
  bool is_placed_ = false;
  bool is_skewed_ = false;
  Poison poison_;
  std::optional<uint64_t> published_;
  bool has_zero_padding_ = true;
};

// By TensorId; null for a tensor that has no values now.
using Values = std::vector<std::shared_ptr<TensorData>>;

// Keeps inputs published for as long as it lives.
class Publication {
 public:
  explicit Publication(Values inputs);
  ~Publication();
  Publication(const Publication&) = delete;
  Publication& operator=(const Publication&) = delete;

 private:
  Values inputs_;
};

std::vector<View> views_of(const Values& values);

// Drops the inner tensors that no node after this one reads.
void release_after(const Graph& graph, const std::vector<std::vector<size_t>>& consumers,
                   size_t node, Values& values);

}  // namespace ulpgate
