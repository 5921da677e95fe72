#include "reference/groups.hpp"

#include <array>
#include <utility>

#include "core/layout.hpp"

namespace ulpgate {
namespace {

constexpr int64_t lanes = ColumnSummaries::lanes;
constexpr int64_t batched_rows = 4;
constexpr int64_t max_chunks = 64;
// A bundle with fewer elements costs more to set up than to read with a stride.
constexpr int64_t small_bundle = 128;

// A narrow bundle is summed several rows abreast, to fill the vectors.
int64_t rows_abreast(int64_t width) { return width < lanes ? lanes : 1; }

}  // namespace

Bundle::Bundle(int64_t outer, int64_t members, int64_t inner, int64_t first_lane,
               int64_t lane_count)
    : first_group(outer * inner + first_lane),
      width(lane_count),
      first_(outer * members * inner + first_lane),
      members_(members),
      pitch_(inner) {
  const int64_t abreast = rows_abreast(width);
  rows_per_piece_ = width == inner ? strip_length / (width * abreast) * abreast : 1;
  const int64_t rows = std::max(2 * elements_per_task / width, ceil_div(members, max_chunks));
  rows_per_chunk_ = round_up(rows, rows_per_piece_);
  chunks_ = ceil_div(members, rows_per_chunk_);
}

void Bundle::walk_chunk(int64_t chunk, const std::function<void(int64_t, int64_t)>& visit) const {
  const int64_t end = std::min(members_, (chunk + 1) * rows_per_chunk_);
  for (int64_t row = chunk * rows_per_chunk_; row < end; row += rows_per_piece_) {
    visit(first_ + row * pitch_, std::min(rows_per_piece_, end - row) * width);
  }
}

void Bundle::for_each_piece(const std::function<void(int64_t, int64_t)>& visit) const {
  parallel_for(chunks_, [&](int64_t chunk) { walk_chunk(chunk, visit); });
}

std::vector<Summary> Bundle::summarize_pieces(const Reader& read) const {
  const int64_t columns = width * rows_abreast(width);
  const auto of_chunk = [&](int64_t chunk, Summary* results) {
    ColumnSummaries summaries;
    summaries.reset(columns);
    // Pieces of one row are added several at a time, which saves reloading the summaries.
    const int64_t pitch = rows_per_piece_ == 1 ? round_up(columns, lanes) : columns;
    const int64_t batch = rows_per_piece_ == 1 ? batched_rows : 1;
    alignas(64) std::array<double, batched_rows * strip_length + lanes> table;
    int64_t rows = 0;
    walk_chunk(chunk, [&](int64_t first, int64_t count) {
      double* const piece = &table[rows * pitch];
      read(first, count, piece);
      rows += ceil_div(count, columns);
      std::fill(piece + count, &table[rows * pitch] + lanes, 0.0);
      if (rows >= batch) summaries.add(table.data(), std::exchange(rows, 0), pitch);
    });
    if (rows > 0) summaries.add(table.data(), rows, pitch);
    for (int64_t lane = 0; lane < width; ++lane) results[lane] = summaries[lane];
    for (int64_t row = width; row < columns; row += width) {
      for (int64_t lane = 0; lane < width; ++lane) results[lane].interleave(summaries[row + lane]);
    }
  };
  return merge_chunks<Summary>(of_chunk, [](Summary& a, const Summary& b) { a.append(b); });
}

Groups::Groups(const View& src, const Dims& axes)
    : dims_(src.dims), axes_(axes), order_(memory_order(src.dims, src.strides)) {
  const auto is_kept = [&](int64_t axis) { return !contains(axes, axis); };
  members_ = count_along(dims_, axes);
  if (src.count() == 0) {
    outer_ = 0;
    return;
  }
  // The kept axes at the bottom of the layout stay there; the others go above the members.
  auto bottom = std::find_if_not(order_.rbegin(), order_.rend(), is_kept).base();
  for (auto axis = bottom; axis != order_.end(); ++axis) inner_ *= dims_[*axis];
  if (members_ * inner_ < small_bundle) {
    std::stable_partition(order_.begin(), order_.end(), std::not_fn(is_kept));
    inner_ = src.count() / members_;
  } else {
    std::stable_partition(order_.begin(), bottom, is_kept);
  }
  outer_ = src.count() / (members_ * inner_);
}

Dims Groups::kept_order() const {
  Dims kept;
  for (const int64_t axis : order_) {
    const auto removed =
        std::count_if(axes_.begin(), axes_.end(), [&](auto a) { return a < axis; });
    if (!contains(axes_, axis)) kept.push_back(axis - removed);
  }
  return kept.empty() ? Dims{0} : kept;
}

void Groups::for_each_bundle(const std::function<void(const Bundle&)>& visit) const {
  if (outer_ == 0) return;
  const int64_t across = ceil_div(inner_, strip_length);
  const int64_t width = across == 1 ? inner_ : round_up(ceil_div(inner_, across), lanes);
  const auto visit_range = [&](int64_t first, int64_t count) {
    for (int64_t index = first; index < first + count; ++index) {
      const int64_t lane = index % across * width;
      visit(Bundle(index / across, members_, inner_, lane, std::min(width, inner_ - lane)));
    }
  };
  // A few large bundles share their members among the threads instead.
  const int64_t bundles = outer_ * across;
  const int64_t size = members_ * width;
  if (size >= 16 * elements_per_task && bundles < int64_t{8} * thread_count()) {
    return visit_range(0, bundles);
  }
  parallel_ranges(bundles, size,
                  [&](int64_t first, int64_t end) { visit_range(first, end - first); });
}

Summary summary_of(const View& view) {
  const Groups whole(view, all_axes(view.dims.size()));
  Summary summary;
  whole.for_each_bundle(
      [&](const Bundle& bundle) { summary = bundle.summarize(whole.framed(view)).front(); });
  return summary;
}

void patch_groups(const View& view, const Dims& axes,
                  const std::function<void(const View&, int64_t, int64_t)>& patch) {
  if (view.count() == 0) return;
  Dims order = all_axes(view.dims.size());
  std::stable_partition(order.begin(), order.end(), [&](auto a) { return !contains(axes, a); });
  const View members = view.permuted(order).coalesced();
  const int64_t size = count_along(view.dims, axes);
  parallel_ranges(view.count() / size, size, [&](int64_t first, int64_t end) {
    for (int64_t group = first; group < end; ++group) patch(members, group, group * size);
  });
}

}  // namespace ulpgate
