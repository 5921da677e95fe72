#include <algorithm>
#include <bit>
#include <cmath>
#include <random>
#include <utility>
#include <vector>

#include "backends/model/terms.hpp"
#include "core/dims.hpp"

namespace ulpgate::model {
namespace {

constexpr int64_t vector_lanes = 16;

class Adder {
 public:
  Adder(const Format& accumulator, const Terms& terms) : format_(accumulator), terms_(terms) {}

  void serial(Run run, Lanes& sums) const {
    if (format_ == Format{}) return terms_.add_in_f32(run, sums);
    clear(sums);
    Lanes term;
    const int64_t stride = std::max<int64_t>(terms_.exact_in_f32, 1);
    for (int64_t i = 0; i < run.count; i += stride) {
      const int64_t k = run.first + i * run.step;
      if (stride > 1) {
        terms_.add_in_f32({k, std::min(stride, run.count - i), run.step}, term);
      } else {
        terms_.fetch(k, term);
      }
      add(sums, term);
    }
  }

  // Adds the serial sums of runs `first` to `end` - 1 in a balanced tree.
  template <class RunAt>
  void tree(int64_t first, int64_t end, const RunAt& run_at, Lanes& sums) const {
    if (end - first == 1) return serial(run_at(first), sums);
    const int64_t middle = first + (end - first) / 2;
    Lanes right;
    tree(first, middle, run_at, sums);
    tree(middle, end, run_at, right);
    add(sums, right);
  }

  void chunks(Run run, int64_t chunk, Lanes& sums) const {
    const auto run_at = [&](int64_t i) {
      return Run{run.first + i * chunk, std::min(chunk, run.count - i * chunk)};
    };
    tree(0, ceil_div(run.count, chunk), run_at, sums);
  }

  void lanes(Run run, Lanes& sums) const {
    const auto run_at = [&](int64_t lane) {
      return Run{run.first + lane, ceil_div(run.count - lane, vector_lanes), vector_lanes};
    };
    tree(0, std::min(run.count, vector_lanes), run_at, sums);
  }

  void split(Run run, int64_t splits, Lanes& sums) const {
    const int64_t length = ceil_div(run.count, splits);
    clear(sums);
    Lanes partial;
    for (int64_t done = 0; done < run.count; done += length) {
      serial({run.first + done, std::min(length, run.count - done)}, partial);
      add(sums, partial);
    }
  }

  // The parts of split(), in an order that `race` decides.
  void atomic(Run run, int64_t splits, int64_t race, Lanes& sums) const {
    const int64_t length = ceil_div(run.count, splits);
    std::vector<Run> parts;
    for (int64_t done = 0; done < run.count; done += length) {
      parts.push_back({run.first + done, std::min(length, run.count - done)});
    }
    // Small seeds give this engine like first values, so the seed is spread first.
    std::minstd_rand engine(static_cast<uint32_t>(race) * 0x9e3779b9U);
    std::ranges::shuffle(parts, engine);
    clear(sums);
    Lanes partial;
    for (const Run& part : parts) {
      serial(part, partial);
      add(sums, partial);
    }
  }

  // Kahan's sum. An infinite sum has lost nothing; inf - inf would turn it into NaN.
  void compensated(Run run, Lanes& sums) const {
    Lanes term;
    Lanes lost;
    Lanes before;
    clear(sums);
    clear(lost);
    for (int64_t k = run.first; k < run.first + run.count; ++k) {
      terms_.fetch(k, term);
      add(term, lost);
      std::copy_n(sums.begin(), terms_.lanes, before.begin());
      add(sums, term);
      for (size_t i = 0; i < terms_.lanes; ++i) {
        lost[i] = std::isfinite(sums[i]) ? before[i] - sums[i] : 0;
        term[i] = std::isfinite(sums[i]) ? term[i] : 0;
      }
      format_.round(std::span(lost).first(terms_.lanes));
      add(lost, term);
    }
  }

  // A block of exact terms and the sum so far are aligned to the largest of them, cut to one bit
  // more than the accumulator holds, added, and cut again.
  void tensor_core(Run run, Lanes& sums) const {
    const Format truncating{format_.bits, format_.min_normal, format_.overflow, Rounding::truncate};
    const double last_place = std::ldexp(1.0, -format_.bits);
    std::array<Lanes, tensor_core_block> block;
    clear(sums);
    for (int64_t done = 0; done < run.count; done += tensor_core_block) {
      const auto used = std::span(block).first(std::min(tensor_core_block, run.count - done));
      for (int64_t i = 0; i < std::ssize(used); ++i) terms_.fetch(run.first + done + i, used[i]);
      add_aligned(used, terms_.lanes, last_place, sums);
      truncating.round(std::span(sums).first(terms_.lanes));
    }
  }

 private:
  ULPGATE_ALSO_AVX2 static void add_aligned(std::span<const Lanes> block, size_t lanes,
                                            double last_place, Lanes& sums) {
    Lanes grid;
    for (size_t i = 0; i < lanes; ++i) grid[i] = std::max(std::abs(sums[i]), 0x1p-300);
    for (const Lanes& term : block) {
      for (size_t i = 0; i < lanes; ++i) grid[i] = std::max(grid[i], std::abs(term[i]));
    }
    for (size_t i = 0; i < lanes; ++i) {
      const auto largest = std::bit_cast<uint64_t>(grid[i] < 0x1p300 ? grid[i] : 0x1p300);
      grid[i] = std::bit_cast<double>(largest & (0x7ffULL << 52)) * last_place;
      sums[i] = std::trunc(sums[i] / grid[i]);
    }
    for (const Lanes& term : block) {
      for (size_t i = 0; i < lanes; ++i) sums[i] += std::trunc(term[i] / grid[i]);
    }
    for (size_t i = 0; i < lanes; ++i) sums[i] *= grid[i];
  }

  void clear(Lanes& sums) const { std::fill_n(sums.begin(), terms_.lanes, 0.0); }
  void add(Lanes& sums, const Lanes& more) const {
    format_.add(std::span(sums).first(terms_.lanes), more.data());
  }

  const Format& format_;
  const Terms& terms_;
};

void add_promoting(Summation summation, const Terms& terms, Run run, Lanes& sums) {
  const int64_t length = std::exchange(summation.promote, 0);
  std::fill_n(sums.begin(), terms.lanes, 0.0);
  Lanes partial;
  for (int64_t done = 0; done < run.count; done += length) {
    add_in_order(summation, terms, {run.first + done, std::min(length, run.count - done)}, partial);
    Format{}.add(std::span(sums).first(terms.lanes), partial.data());
  }
}

}  // namespace

void add_in_order(const Summation& summation, const Terms& terms, Run run, Lanes& sums) {
  if (summation.promote > 0) return add_promoting(summation, terms, run, sums);
  const Adder adder(summation.accumulator, terms);
  switch (run.count == 0 ? Order::serial : summation.order) {
    case Order::chunks:
      return adder.chunks(run, summation.chunk, sums);
    case Order::serial:
      return adder.serial(run, sums);
    case Order::reversed:
      return adder.serial({run.first + run.count - 1, run.count, -1}, sums);
    case Order::pairwise:
      return adder.chunks(run, 2, sums);
    case Order::lanes:
      return adder.lanes(run, sums);
    case Order::split_k:
      return adder.split(run, summation.splits, sums);
    case Order::compensated:
      return adder.compensated(run, sums);
    case Order::tensor_core:
      return adder.tensor_core(run, sums);
    case Order::atomic:
      return adder.atomic(run, summation.splits, summation.race, sums);
  }
}

}  // namespace ulpgate::model
