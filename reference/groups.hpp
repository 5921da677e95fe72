#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "core/parallel.hpp"
#include "core/view.hpp"
#include "reference/math/summary.hpp"

// Reductions, norms and softmax all combine the members of a group: the elements that differ only
// along some axes. This walks the groups in an order that suits the layout.
namespace ulpgate {

// Up to strip_length groups, or lanes, whose members lie side by side in the walk.
class Bundle {
 public:
  int64_t first_group;
  int64_t width;

  Bundle(int64_t outer, int64_t members, int64_t inner, int64_t first_lane, int64_t lanes);

  // Calls visit(first, count) on runs of the walk that cover the bundle, from several threads.
  // Element i of a run belongs to lane i % width.
  void for_each_piece(const std::function<void(int64_t, int64_t)>& visit) const;

  // Calls step(i, lane) for the elements of a piece, vectorised.
  template <class Step>
  void each(int64_t count, const Step& step) const {
    run_widest([&, lanes = width] {
      if (lanes == 1) return independent_loop(count, [step](int64_t i) { step(i, 0); });
      for (int64_t row = 0; row < count; row += lanes) {
        independent_loop(lanes, [step, row](int64_t lane) { step(row + lane, lane); });
      }
    });
  }

  // Each lane's first member.
  void read_first(const View& src, double* values) const { src.read(first_, width, values); }

  // Each lane's summary of the terms that read(first, count, terms) gives for a piece.
  using Reader = std::function<void(int64_t, int64_t, double*)>;
  std::vector<Summary> summarize_pieces(const Reader& read) const;

  // Each lane's summary of term(x, lane).
  template <class Term>
  std::vector<Summary> summarize(const View& src, const Term& term) const {
    return summarize_pieces([&](int64_t first, int64_t count, double* x) {
      src.read(first, count, x);
      each(count, [x, term](int64_t i, int64_t lane) { x[i] = term(x[i], lane); });
    });
  }
  std::vector<Summary> summarize(const View& src) const {
    return summarize_pieces(
        [&](int64_t first, int64_t count, double* x) { src.read(first, count, x); });
  }

  // Each lane's term(x), joined by combine(a, b).
  template <class Term, class Combine>
  std::vector<double> fold(const View& src, const Term& term, const Combine& combine) const;

 private:
  void walk_chunk(int64_t chunk, const std::function<void(int64_t, int64_t)>& visit) const;

  // Chunks may run on any thread, but they do not depend on the threads and are merged in order.
  template <class T, class OfChunk, class Merge>
  std::vector<T> merge_chunks(const OfChunk& of_chunk, const Merge& merge) const {
    std::vector<T> results(chunks_ * width);
    parallel_for(chunks_, [&](int64_t chunk) { of_chunk(chunk, &results[chunk * width]); });
    for (int64_t i = width; i < std::ssize(results); ++i) merge(results[i % width], results[i]);
    results.resize(width);
    return results;
  }

  int64_t first_;
  int64_t members_;
  int64_t pitch_;  // From one member of a lane to the next
  int64_t rows_per_piece_;
  int64_t rows_per_chunk_;
  int64_t chunks_;
};

class Groups {
 public:
  Groups(const View& src, const Dims& axes);

  int64_t members() const { return members_; }
  // The order of the walk, and of the groups in a tensor with an extent of 1 along the axes.
  const Dims& order() const { return order_; }
  // The same for a tensor that lacks those axes.
  Dims kept_order() const;
  // `view`, stretched to the source's shape, in the order of the walk.
  View framed(const View& view) const { return view.broadcast(dims_).permuted(order_).coalesced(); }

  void for_each_bundle(const std::function<void(const Bundle&)>& visit) const;

 private:
  Dims dims_;
  Dims axes_;
  // The walk is outer x members x inner, where outer and inner number the groups.
  Dims order_;
  int64_t outer_ = 1;
  int64_t members_ = 1;
  int64_t inner_ = 1;
};

// Of all the elements together.
Summary summary_of(const View& view);

// Calls patch(members, group, first) for each group of a fill, from several threads. The group's
// members are the elements of `members` from `first` on, in logical order.
void patch_groups(const View& view, const Dims& axes,
                  const std::function<void(const View&, int64_t, int64_t)>& patch);

template <class Term, class Combine>
std::vector<double> Bundle::fold(const View& src, const Term& term, const Combine& combine) const {
  const auto of_chunk = [&](int64_t chunk, double* results) {
    StripOf<double> piece;
    StripOf<double> partial;
    double* const x = piece.data();
    double* const so_far = partial.data();
    int64_t filled = 0;
    walk_chunk(chunk, [&](int64_t first, int64_t count) {
      src.read(first, count, x);
      simd_for(count, [=, is_first = filled == 0](int64_t i) {
        so_far[i] = is_first ? term(x[i]) : combine(so_far[i], term(x[i]));
      });
      filled = std::max(filled, count);
    });
    for (int64_t rows = filled / width; rows > 1; rows -= rows / 2) {
      const double* upper = so_far + (rows - rows / 2) * width;
      simd_for(rows / 2 * width, [=](int64_t i) { so_far[i] = combine(so_far[i], upper[i]); });
    }
    std::copy_n(so_far, width, results);
  };
  return merge_chunks<double>(of_chunk, [&](double& a, double b) { a = combine(a, b); });
}

}  // namespace ulpgate
