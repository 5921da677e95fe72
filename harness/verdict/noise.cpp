#include "harness/verdict/noise.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "core/parallel.hpp"
#include "harness/verdict/rule.hpp"

namespace ulpgate {
namespace {

// The further digits depend on how the threads shared the work.
double to_four_digits(double ratio) {
  if (ratio == 0 || !is_finite(ratio)) return ratio;
  const double scale = std::pow(10, 3 - std::floor(std::log10(ratio)));
  return std::round(ratio * scale) / scale;
}

}  // namespace

void NoisiestSlice::offer(const NoisiestSlice& other) {
  if (allowed == 0 || other.ratio * allowed > ratio * other.allowed) *this = other;
}

NoiseMeter::NoiseMeter(const Dims& dims, const Dims& order, const StoreRule& rule)
    : dims_(dims), order_(order), rule_(rule), parts_(thread_count()) {}

SliceSums& NoiseMeter::slices() {
  std::call_once(has_slices_, [this] { slices_.emplace(dims_, order_); });
  return *slices_;
}

void NoiseMeter::add(int64_t first, int64_t count, Estimates estimates, const double* got) {
  constexpr int64_t lanes = 16;
  StripOf<double> squares;
  Part& part = parts_[thread_index()];
  double peak = 0;
  run_widest([&] {
    independent_loop(count, [&squares, estimates, got, rule = rule_](int64_t i) {
      const double want = estimates.value[i];
      const double ratio = rule.excess(want, got[i]) / noise_before_store(want, estimates.noise[i]);
      squares[i] = (is_finite(ratio) & is_finite(estimates.bound[i])) ? ratio * ratio : 0;
    });
    const int64_t padded = round_up(count, lanes);
    std::fill(squares.data() + count, squares.data() + padded, 0.0);
    std::array<double, lanes> sums{};
    std::array<double, lanes> peaks{};
    for (int64_t at = 0; at < padded; at += lanes) {
      independent_loop(lanes, [&, in = &squares[at]](int64_t i) {
        sums[i] += in[i];
        peaks[i] = larger(peaks[i], in[i]);
      });
    }
    part.squares += std::reduce(sums.begin(), sums.end());
    peak = std::ranges::max(peaks);
  });
  part.is_used = true;
  part.peak = larger(part.peak, peak);
  // Elements within their expected error add little to a slice beyond its allowance, and leaving
  // them out spares a correct kernel nearly all of this work.
  if (peak <= 1) return;
  simd_for(count, [&squares](int64_t i) { squares[i] = squares[i] > 1 ? squares[i] : 0; });
  slices().add(first, count, squares.data());
}

void NoiseMeter::report(OutputResult& result) {
  Part all;
  for (const Part& part : parts_)
    all = {all.squares + part.squares, larger(all.peak, part.peak), all.is_used || part.is_used};
  if (!all.is_used) return;
  NoisiestSlice noisiest;
  const auto offer = [&](int64_t slice, double squares, int64_t elements) {
    noisiest.offer(
        {slice, std::sqrt(squares / static_cast<double>(elements)), noise_allowance(elements)});
  };
  offer(0, all.squares, result.count);
  const std::vector<double> sums = slices_ ? slices_->take() : std::vector<double>();
  for (int64_t slice = 1; slice < std::ssize(sums); ++slice) {
    if (sums[slice] > 0) offer(slice, sums[slice], slices_->elements_of(slice));
  }
  if (all.peak > element_allowance * element_allowance && !noisiest.fails()) offer(0, all.peak, 1);
  noisiest.report(result);
  if (noisiest.fails() && result.wrong == 0) result.where = slices().name_of(noisiest.slice);
}

void NoisiestSlice::report(OutputResult& result) const {
  result.noise_ratio = to_four_digits(ratio);
  result.noise_limit = to_four_digits(allowed);
}

}  // namespace ulpgate
