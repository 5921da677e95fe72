#include "harness/memory/tensor_data.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <functional>
#include <numeric>
#include <utility>

#include "core/parallel.hpp"
#include "core/simd/bits.hpp"
#include "core/simd/loop.hpp"

namespace ulpgate {
namespace {

constexpr int64_t bytes_per_task = 1 << 17;
// Past this, a second copy costs more in memory than moving the elements back does in time.
constexpr size_t large_bytes = 1 << 24;
constexpr int64_t slab_bytes_per_thread = 1 << 19;

Layout dense_like(const Tensor& tensor) {
  return dense_layout(tensor.dims, memory_order(tensor.dims, tensor.layout.strides));
}

MemoryNeeds with_type_alignment(MemoryNeeds needs, DType dtype) {
  needs.alignment = std::max<size_t>(needs.alignment, info(dtype).bytes);
  return needs;
}

bool needs_a_view(const Tensor& tensor) {
  return is_packed(tensor.dtype) || !tensor.layout.is_plain() ||
         tensor.layout.span(tensor.dims) != tensor.count();
}

// For a tensor that needs a view. Nothing if that takes a whole copy.
std::optional<SlabCut> cut_for_turns(const Tensor& tensor) {
  if (tensor.kind != TensorKind::input || is_packed(tensor.dtype) || tensor.bytes() <= large_bytes)
    return std::nullopt;
  return slab_cut(tensor, slab_bytes_per_thread * thread_count());
}

void for_each_block(const Buffer& buffer, const std::function<void(int64_t, int64_t)>& visit) {
  parallel_pieces(static_cast<int64_t>(buffer.size()), bytes_per_task, visit);
}

std::span<std::byte> contents(const Buffer& buffer) { return {buffer.data(), buffer.size()}; }
std::span<std::byte> margin_before(const Buffer& buffer) {
  return {buffer.data() - Buffer::lead, Buffer::lead};
}
std::span<std::byte> margin_after(const Buffer& buffer) {
  std::byte* const end = buffer.data() + buffer.size();
  return {end, static_cast<size_t>(buffer.end() - end)};
}

// Either zero will do. e8m0 has none, and is padded with zero bits.
bool is_all_zero(View view) {
  if (view.dtype == DType::e8m0) view.dtype = DType::u8;
  std::atomic<bool> is_zero = true;
  parallel_pieces(view.count(), strip_length, [&](int64_t first, int64_t count) {
    StripOf<double> values;
    view.read(first, count, values.data());
    int64_t zeros = 0;
    run_widest([&] { zeros = std::count(values.begin(), values.begin() + count, 0.0); });
    if (zeros < count) is_zero = false;
  });
  return is_zero;
}

// How many of the elements from `first` on hold `a_word` in `a` and `b_word` in `b`, in the order
// of their dense memory.
int64_t count_holding(const View& a, uint64_t a_word, const View& b, uint64_t b_word, int64_t first,
                      int64_t count) {
  return with_bits_type(info(a.dtype).bytes, [&]<class T>(T) {
    const T* const x = reinterpret_cast<const T*>(a.data) + first;
    const T* const y = reinterpret_cast<const T*>(b.data) + first;
    int32_t total = 0;
    run_widest([=, &total] {
      int32_t found = 0;
      for (int64_t i = 0; i < count; ++i) {
        found += (x[i] == static_cast<T>(a_word)) & (y[i] == static_cast<T>(b_word));
      }
      total = found;
    });
    return int64_t{total};
  });
}

}  // namespace

TensorData::TensorData(const Tensor& tensor, MemoryNeeds needs)
    : layout_(tensor.layout),
      buffer_(tensor.bytes(), with_type_alignment(needs, tensor.dtype)),
      view_{tensor.dtype, tensor.dims, layout_.strides, buffer_.data()},
      poison_(Poison::of(tensor.dtype)) {
  is_skewed_ = needs.is_skewed;
  if (!needs_a_view(tensor)) return;
  view_.strides = dense_like(tensor).strides;
  dense_.emplace(bytes_beside(tensor), MemoryNeeds{});
  if (const std::optional<SlabCut> cut = cut_for_turns(tensor)) {
    slabs_ = slabs_of(view_, layout_, contents(buffer_), *cut);
  } else {
    view_.data = dense_->data();
  }
}

size_t TensorData::bytes_beside(const Tensor& tensor) {
  if (!needs_a_view(tensor)) return 0;
  Dims dims = tensor.dims;
  if (const std::optional<SlabCut> cut = cut_for_turns(tensor)) dims[cut->axis] = cut->extent;
  return element_count(dims) * info(tensor.dtype).bytes;
}

TensorData::TensorData(const Tensor& like, DType dtype)
    : layout_(dense_like(like)),
      buffer_(like.count() * info(dtype).bytes, {.alignment = 64}),
      view_{dtype, like.dims, layout_.strides, buffer_.data()},
      poison_(Poison::of(dtype)) {}

bool TensorData::is_rearranged() const {
  return !layout_.is_plain() || layout_.span(view_.dims) != view_.count();
}

void TensorData::poison_margins() {
  poison_.fill(margin_before(buffer_));
  poison_.fill(margin_after(buffer_));
}

View TensorData::set_aside(View slab) const {
  slab.data = dense_->data();
  return slab;
}

void TensorData::place(const View& plain, std::span<std::byte> image) const {
  if (std::ssize(image) > plain.count() * info(plain.dtype).bytes) {
    (layout_.is_plain() ? poison_.unpacked(plain.dtype) : Poison::zeros()).fill(image);
  }
  for (const Box& box : element_boxes(plain, layout_, image.data())) copy(box.plain, box.placed);
}

bool TensorData::take_from(std::span<std::byte> image) {
  const std::vector<Box> boxes = element_boxes(view_, layout_, image.data());
  for (const Box& box : boxes) copy(box.placed, box.plain);
  if (!layout_.is_plain()) {
    has_zero_padding_ =
        std::ranges::all_of(padding_boxes(view_, layout_, image.data()), is_all_zero);
    return true;
  }
  // With the elements poisoned again, whatever else is left was written into a gap.
  const Poison poison = poison_.unpacked(view_.dtype);
  uint64_t word = poison.word();
  const View one{view_.dtype, {1}, {1}, reinterpret_cast<std::byte*>(&word)};
  for (const Box& box : boxes) copy(one.broadcast(box.placed.dims), box.placed);
  return poison.fills(image);
}

void TensorData::publish() {
  if (is_placed_) return;
  poison_margins();
  if (!slabs_.empty()) {
    // Padding and gaps move each slab up, onto the elements of later ones.
    for (auto slab = slabs_.rbegin(); slab != slabs_.rend(); ++slab) {
      copy(slab->plain, set_aside(slab->plain));
      place(set_aside(slab->plain), slab->placed);
    }
  } else if (is_packed(view_.dtype) && dense_) {
    const int64_t span = layout_.span(view_.dims);
    std::optional<Buffer> image;
    if (is_rearranged()) place(view_, contents(image.emplace(span, MemoryNeeds{})));
    if (span % 2 != 0) poison_.fill(contents(buffer_).last(1));
    pack_halves(image ? image->data() : view_.data, span, buffer_.data());
  } else if (dense_) {
    place(view_, contents(buffer_));
  }
  is_placed_ = true;
  if (!published_) published_ = checksum();
}

void TensorData::withdraw() {
  if (slabs_.empty() || !std::exchange(is_placed_, false)) return;
  for (const Slab& slab : slabs_) {
    const View aside = set_aside(slab.plain);
    for (const Box& box : element_boxes(aside, layout_, slab.placed.data()))
      copy(box.placed, box.plain);
    copy(aside, slab.plain);
  }
}

void TensorData::forget_publication() {
  published_.reset();
  is_placed_ = false;
}

bool TensorData::is_unchanged() const {
  return published_ == checksum() && poison_.fills(margin_before(buffer_)) &&
         poison_.fills(margin_after(buffer_));
}

// Each word is weighted by its position, so that moving words changes the sum too.
uint64_t TensorData::checksum() const {
  std::atomic<uint64_t> total = 0;
  for_each_block(buffer_, [&](int64_t first, int64_t count) {
    const std::byte* bytes = buffer_.data() + first;
    uint64_t sum = 0;
    run_widest([&] {
      uint64_t partial = 0;
      for (uint32_t i = 0; i < static_cast<uint32_t>(count / 4); ++i) {
        uint32_t word = 0;
        std::memcpy(&word, bytes + size_t{4} * i, 4);
        partial += uint64_t{word} * (2 * i + 1);
      }
      sum = partial;
    });
    uint32_t tail = 0;
    std::memcpy(&tail, bytes + count / 4 * 4, count % 4);
    total += (sum + (uint64_t{tail} << 20)) * (2 * first + 1);
  });
  return total;
}

void TensorData::start_as(Poison poison) {
  poison_ = poison;
  poison_margins();
  poison_.fill(contents(buffer_));
}

void TensorData::poison(const TensorData* in_place) {
  if (in_place == nullptr) return start_as(Poison::of(view_.dtype));
  poison_ = in_place->poison_;
  poison_margins();
  for_each_block(buffer_, [&](int64_t first, int64_t count) {
    std::memcpy(buffer_.data() + first, in_place->buffer_.data() + first, count);
  });
}

void TensorData::poison_for_second_run() { start_as(Poison::second()); }

bool TensorData::collect() {
  const bool margins_hold =
      poison_.fills(margin_before(buffer_)) && poison_.fills(margin_after(buffer_));
  if (!dense_) return margins_hold;
  if (!is_packed(view_.dtype)) return take_from(contents(buffer_)) && margins_hold;
  // After an odd number of elements, the rest of the last byte is the kernel's.
  const int64_t span = layout_.span(view_.dims);
  std::optional<Buffer> image;
  if (is_rearranged()) image.emplace(span, MemoryNeeds{});
  unpack_halves(buffer_.data(), span, image ? image->data() : view_.data);
  return (!image || take_from(contents(*image))) && margins_hold;
}

bool TensorData::may_be_unwritten() const {
  return Poison::may_be_a_result(view_.dtype) && unwritten(*this).count > 0;
}

TensorData::Unwritten TensorData::unwritten(const TensorData& second_run) const {
  const auto count_in = [&](int64_t first, int64_t count) {
    return count_holding(view_, poison_.unpacked(view_.dtype).word(), second_run.view_,
                         second_run.poison_.unpacked(view_.dtype).word(), first, count);
  };
  std::vector<int64_t> counts(ceil_div(view_.count(), bytes_per_task));
  parallel_pieces(view_.count(), bytes_per_task, [&](int64_t first, int64_t count) {
    counts[first / bytes_per_task] = count_in(first, count);
  });
  const int64_t total = std::accumulate(counts.begin(), counts.end(), int64_t{0});
  if (total == 0) return {};
  int64_t at = (std::ranges::find_if(counts, std::identity()) - counts.begin()) * bytes_per_task;
  while (count_in(at, 1) == 0) ++at;
  Dims first = view_.dims;
  for (size_t axis = 0; axis < first.size(); ++axis) {
    first[axis] = first[axis] == 1 ? 0 : at / view_.strides[axis] % first[axis];
  }
  return {total, first};
}

Publication::Publication(Values inputs) : inputs_(std::move(inputs)) {
  for (const auto& input : inputs_) input->publish();
}

Publication::~Publication() {
  for (const auto& input : inputs_) input->withdraw();
}

std::vector<View> views_of(const Values& values) {
  std::vector<View> views(values.size());
  for (size_t id = 0; id < values.size(); ++id) {
    if (values[id]) views[id] = values[id]->view();
  }
  return views;
}

void release_after(const Graph& graph, const std::vector<std::vector<size_t>>& consumers,
                   size_t node, Values& values) {
  for (const Port& port : graph.nodes[node].inputs) {
    const bool is_inner = graph.tensors[port.tensor].kind == TensorKind::inner;
    if (is_inner && consumers[port.tensor].back() == node) values[port.tensor].reset();
  }
}

}  // namespace ulpgate
