#include "core/walk.hpp"

#include <algorithm>
#include <utility>

#include "core/parallel.hpp"
#include "core/simd/convert.hpp"

namespace ulpgate {
namespace {

constexpr int64_t cache_line = 64;
// Fewer elements than the first stay in the cache anyway, and a larger panel would not.
constexpr int64_t least_panel = 1 << 12;
constexpr int64_t max_panel_bytes = 1 << 22;

}  // namespace

Walk::Walk(const View& view) : view_(view.coalesced()) {
  axis_ = std::ranges::find(view_.strides, 1) - view_.strides.begin();
  if (axis_ + 1 >= view_.dims.size() || view_.strides.back() == 0 || view_.count() == 0) return;
  const int64_t bytes = info(view_.dtype).bytes;
  row_length_ = row_major_strides(view_.dims)[axis_];
  // A thread must be likely to read most of a panel that it turns.
  const int64_t share = std::max(view_.count() / (int64_t{4} * thread_count()), elements_per_task);
  const int64_t wanted = std::max(cache_line / bytes, ceil_div(elements_per_task, row_length_));
  panel_rows_ =
      std::min({wanted, view_.dims[axis_], std::min(share, max_panel_bytes / bytes) / row_length_});
  if (panel_rows_ > 1 && panel_rows_ * row_length_ >= least_panel) panels_.resize(thread_count());
}

void Walk::turn(Panel& panel, int64_t index) const {
  const int64_t row = index / row_length_;
  const auto axis = static_cast<int64_t>(axis_);
  const int64_t into_panel = row % view_.dims[axis] % panel_rows_;
  panel.first = (row - into_panel) * row_length_;
  View rows{view_.dtype, Dims(view_.dims.begin() + axis, view_.dims.end()),
            Dims(view_.strides.begin() + axis, view_.strides.end()), view_.address(panel.first)};
  rows.dims.front() =
      std::min(panel_rows_, view_.dims[axis] - (row - into_panel) % view_.dims[axis]);
  panel.end = panel.first + rows.count();
  panel.memory.resize(panel_rows_ * row_length_ * info(view_.dtype).bytes);
  copy(rows, {view_.dtype, rows.dims, row_major_strides(rows.dims), panel.memory.data()});
}

void Walk::read(int64_t first, int64_t count, double* values) const {
  if (panels_.empty()) return view_.read(first, count, values);
  Panel& panel = panels_[thread_index()];
  const int64_t end = first + count;
  if (std::exchange(panel.next_read, end) != first) return view_.read(first, count, values);
  for (int64_t at = first; at < end; at = std::min(end, panel.end)) {
    if (at < panel.first || at >= panel.end) turn(panel, at);
    load_elements(view_.dtype, &panel.memory[(at - panel.first) * info(view_.dtype).bytes],
                  std::min(end, panel.end) - at, values + (at - first));
  }
}

}  // namespace ulpgate
