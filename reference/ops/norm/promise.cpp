#include "reference/ops/norm/promise.hpp"

#include <algorithm>
#include <atomic>

#include "reference/groups.hpp"

namespace ulpgate {
namespace {

// Ordinary data is told apart by a glance at its first elements.
template <class Fits>
bool starts_with(const View& view, const Fits& fits) {
  StripOf<double> values;
  const int64_t count = std::min<int64_t>(view.count(), 16);
  view.read(0, count, values.data());
  return std::all_of(values.begin(), values.begin() + count, fits);
}

// For terms of mean zero. Summary::reach adds up eight lanes, each of which strays by about 0.44 of
// the whole 2-norm, so this is nine standard deviations above chance.
bool is_shuffled(const Summary& s) { return s.reach * s.reach <= 64 * s.squares; }

MomentPromise promise_of(const Summary& plain, const Summary& centred, const Summary& squares,
                         double n, double span) {
  constexpr double farthest = 32;
  if (!(plain.grain >= 1 && plain.magnitude <= span && centred.largest <= farthest) ||
      !is_finite(plain.sum) || !is_shuffled(centred))
    return MomentPromise::none;
  // Equal terms all round the same way.
  const double var = centred.squares / n;
  if (var < 0.25 && n > 16) return MomentPromise::none;
  const bool is_even = is_shuffled(squares) && centred.largest * centred.largest <= 32 * var;
  const bool is_exact = centred.grain >= 1 && centred.squares <= span;
  return is_even && is_exact ? MomentPromise::exact_moments : MomentPromise::exact_sum;
}

}  // namespace

MomentPromise moment_promise(const View& src, const Dims& axes, const Contract& contract) {
  if (!starts_with(src, [](double x) { return x == std::floor(x); })) return MomentPromise::none;
  const Groups groups(src, axes);
  const View walk = groups.framed(src);
  const auto n = static_cast<double>(groups.members());
  std::atomic<bool> has_exact_sums = true;
  std::atomic<bool> has_exact_moments = true;
  groups.for_each_bundle([&](const Bundle& bundle) {
    if (!has_exact_sums) return;
    const std::vector<Summary> plain = bundle.summarize(walk);
    StripOf<double> mean;
    StripOf<double> var;
    for (int64_t lane = 0; lane < bundle.width; ++lane) mean[lane] = plain[lane].sum / n;
    const std::vector<Summary> centred =
        bundle.summarize(walk, [&mean](double x, int64_t lane) { return x - mean[lane]; });
    for (int64_t lane = 0; lane < bundle.width; ++lane) var[lane] = centred[lane].squares / n;
    const std::vector<Summary> squares =
        !has_exact_moments ? centred : bundle.summarize(walk, [&](double x, int64_t lane) {
          return (x - mean[lane]) * (x - mean[lane]) - var[lane];
        });
    for (int64_t lane = 0; lane < bundle.width; ++lane) {
      const MomentPromise promise =
          promise_of(plain[lane], centred[lane], squares[lane], n, 1 / contract.unit());
      if (promise == MomentPromise::none) has_exact_sums = false;
      if (promise != MomentPromise::exact_moments) has_exact_moments = false;
    }
  });
  if (!has_exact_sums) return MomentPromise::none;
  return has_exact_moments ? MomentPromise::exact_moments : MomentPromise::exact_sum;
}

bool has_random_signs(const View& view) {
  if (!starts_with(view, [](double x) { return x == 0 || std::abs(x) == 1; })) return false;
  std::atomic<bool> is_random = true;
  for (int64_t axis = 0; axis < std::ssize(view.dims) && is_random; ++axis) {
    if (view.dims[axis] < std::min<int64_t>(std::ranges::max(view.dims), 64)) continue;
    const Groups lines(view, {axis});
    const View walk = lines.framed(view);
    lines.for_each_bundle([&](const Bundle& bundle) {
      for (const Summary& s : bundle.summarize(walk)) {
        if (s.grain < 1 || s.largest > 1 || !is_shuffled(s)) is_random = false;
      }
    });
  }
  // A slight excess of one sign shows only in the whole.
  return is_random && is_shuffled(summary_of(view));
}

}  // namespace ulpgate
