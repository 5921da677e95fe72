#include "harness/verdict/pictures.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <span>

#include "core/float_math.hpp"
#include "core/runs.hpp"

namespace ulpgate {
namespace {

// The exponent of error / gap, rounded up, plus 1.
int16_t bin_of(int64_t excess) {
  return static_cast<int16_t>(((excess + static_cast<int64_t>(fraction_bits)) >> 52) + 1);
}

// How many of `extent` indices fall into one of `parts` equal cells.
double cell_extent(int64_t cell, int64_t extent, int64_t parts) {
  return static_cast<double>(ceil_div((cell + 1) * extent, parts) - ceil_div(cell * extent, parts));
}

}  // namespace

void UlpHistogram::add(const int64_t* excess, int64_t count) {
  run_widest([&] {
    StripOf<int16_t> bins;
    independent_loop(count, [&bins, excess](int64_t i) { bins[i] = bin_of(excess[i]); });
    // Whole vectors, so that no loop has a tail.
    const std::span padded(bins.data(), round_up(count, 64));
    std::fill(padded.begin() + count, padded.end(), 0);
    const auto from = [&](int16_t bin) {
      uint16_t found = 0;
      for (const int16_t each : padded) found += each >= bin ? 1 : 0;
      return found;
    };
    int64_t left = from(1);
    for (int16_t bin = 1; left > 0; ++bin) {
      const int64_t beyond = bin == open_bin ? 0 : from(static_cast<int16_t>(bin + 1));
      counts_[bin] += left - beyond;
      left = beyond;
    }
  });
}

void UlpHistogram::add(const double* ulps, int64_t count) {
  StripOf<int64_t> excess;
  run_widest([&] {
    int64_t nonfinite = 0;
    for (int64_t i = 0; i < count; ++i) {
      const double error = ulps[i];
      nonfinite += is_finite(error) ? 0 : 1;
      excess[i] =
          std::bit_cast<int64_t>(is_finite(error) ? error : 0) - std::bit_cast<int64_t>(1.0);
    }
    counts_.back() += nonfinite;
  });
  add(excess.data(), count);
}

void UlpHistogram::merge(const UlpHistogram& other) {
  for (size_t bin = 0; bin < counts_.size(); ++bin) counts_[bin] += other.counts_[bin];
}

std::vector<int64_t> UlpHistogram::bins(int64_t elements) const {
  std::vector<int64_t> all(counts_.begin(), counts_.end());
  all.front() = elements - std::accumulate(all.begin() + 1, all.end(), int64_t{0});
  return all;
}

ErrorCells::ErrorCells(const Dims& dims, const Dims& order)
    : rows_(element_count({dims.begin(), dims.end() - 1})),
      columns_(dims.back()),
      down_(std::min(rows_, ErrorMap::max_side)),
      across_(std::min(columns_, ErrorMap::max_side)),
      indices_(View{DType::u8, dims, row_major_strides(dims)}.permuted(order).coalesced()) {}

// fp64 holds every index and product exactly. Half an index more keeps each quotient so far from a
// whole number that a reciprocal will do.
void ErrorCells::locate(int64_t first, int64_t count, StripOf<int32_t>& cells) const {
  const auto columns = static_cast<double>(columns_);
  const auto down = static_cast<double>(down_);
  const auto across = static_cast<double>(across_);
  const double per_row = 1 / static_cast<double>(rows_);
  const double per_column = 1 / columns;
  StripOf<double> indices;
  run_widest([&] {
    const auto step = static_cast<double>(indices_.strides.back());
    for_each_run(indices_.dims, indices_.strides, first, count,
                 [&](int64_t index, int64_t length, int64_t done) {
                   independent_loop(
                       length, [step, out = &indices[done], start = static_cast<double>(index)](
                                   int64_t i) { out[i] = start + static_cast<int32_t>(i) * step; });
                 });
    independent_loop(count, [=, &indices, &cells](int64_t i) {
      const double row = std::floor((indices[i] + 0.5) * per_column);
      const double column = indices[i] - row * columns;
      cells[i] = static_cast<int32_t>(std::floor((row * down + 0.5) * per_row) * across +
                                      (column * across + 0.5) * per_column);
    });
  });
}

ErrorMap ErrorCells::map(const std::vector<int64_t>& wrong_by_cell) const {
  ErrorMap map{down_, across_};
  for (int64_t cell = 0; cell < size(); ++cell) {
    const double elements =
        cell_extent(cell / across_, rows_, down_) * cell_extent(cell % across_, columns_, across_);
    map.wrong_shares.push_back(static_cast<double>(wrong_by_cell[cell]) / elements);
  }
  return map;
}

}  // namespace ulpgate
