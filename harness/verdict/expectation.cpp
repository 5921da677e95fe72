#include "harness/verdict/expectation.hpp"

#include <algorithm>
#include <bit>

#include "core/parallel.hpp"
#include "harness/verdict/difference.hpp"
#include "harness/verdict/noise.hpp"
#include "harness/verdict/tally.hpp"

namespace ulpgate {
namespace {

// An infinity that both have is no error.
double difference(double value, double want) { return value == want ? 0 : value - want; }

// The geometric mean, roughly: the bits of a double rise with its logarithm. Unlike an RMS, it is
// not ruled by an element beside a pole.
double usual_of(std::span<const double> sizes) {
  double bits = 0;
  double count = 0;
  for (const double size : sizes) {
    if (!(size > 0 && size < infinity)) continue;
    bits += static_cast<double>(std::bit_cast<int64_t>(size));
    ++count;
  }
  return count > 0 ? std::bit_cast<double>(static_cast<int64_t>(bits / count)) : 0;
}

}  // namespace

Expectation::Expectation(const Tensor& tensor, const Contract& contract, const View& chain)
    : tensor_(tensor),
      rule_(contract, tensor.dtype, false),
      want_(tensor.count() + strip_length),
      squares_(tensor.count()),
      slices_(tensor.dims, all_axes(tensor.dims.size())),
      norms_(slices_.slices()) {
  const View walk = chain.coalesced();
  parallel_pieces(tensor.count(), strip_length,
                  [&](int64_t first, int64_t count) { walk.read(first, count, &want_[first]); });
}

template <class Error>
void Expectation::add(const Error& error) {
  parallel_pieces(tensor_.count(), strip_length, [&](int64_t first, int64_t count) {
    StripOf<double> errors;
    error(first, count, errors.data());
    simd_for(count, [&errors, sums = &squares_[first], want = &want_[first]](int64_t i) {
      // Any kernel may hold the result in f32 before its store, and what underflows is left out of
      // the replays.
      const double least = is_finite(want[i]) ? 0x1p-25 * std::abs(want[i]) + 0x1p-115 : 0;
      const double square = errors[i] * errors[i] + least * least;
      sums[i] = is_finite(square) ? sums[i] + square : not_a_number;
      errors[i] = std::isnan(sums[i]) ? 0 : square;
    });
    slices_.add(first, count, errors.data());
  });
  const std::vector<double> sums = slices_.take();
  for (size_t slice = 0; slice < sums.size(); ++slice) norms_[slice].add(std::sqrt(sums[slice]));
  ++replays_;
}

void Expectation::add_replay(const View& replayed) {
  add([&, walk = replayed.coalesced()](int64_t first, int64_t count, double* errors) {
    walk.read(first, count, errors);
    simd_for(count, [errors, want = &want_[first]](int64_t i) {
      errors[i] = difference(errors[i], want[i]);
    });
  });
}

void Expectation::open_as(const View& replayed) {
  const View walk = replayed.coalesced();
  parallel_pieces(tensor_.count(), strip_length, [&](int64_t first, int64_t count) {
    StripOf<double> values;
    walk.read(first, count, values.data());
    for (int64_t i = 0; i < count; ++i) {
      if (!is_finite(difference(values[i], want_[first + i]))) squares_[first + i] = not_a_number;
    }
  });
}

void Expectation::add_probes(const View& up, const View& down, double gain) {
  add([&, ups = up.coalesced(), downs = down.coalesced()](int64_t first, int64_t count,
                                                          double* errors) {
    StripOf<double> lower;
    ups.read(first, count, errors);
    downs.read(first, count, lower.data());
    simd_for(count, [errors, &lower, gain, want = &want_[first]](int64_t i) {
      const double above = difference(errors[i], want[i]);
      const double below = difference(lower[i], want[i]);
      const double linear = (above - below) / (2 * gain);
      const double bent = (above + below) / 2;
      errors[i] = std::sqrt(linear * linear + bent * bent);
    });
  });
}

std::vector<double> Expectation::element_bounds() const {
  std::vector<double> bounds(want_.size());
  const int64_t length = tensor_.dims[row_axis(tensor_.dims)];
  if (length == 0) return bounds;
  parallel_ranges(tensor_.count() / length, length, [&](int64_t first, int64_t end) {
    for (int64_t at = first * length; at < end * length; at += length) {
      const std::span row(&bounds[at], length);
      for (int64_t i = 0; i < length; ++i)
        row[i] = std::sqrt(squares_[at + i] / static_cast<double>(replays_));
      const double usual = usual_of(row);
      for (double& own : row)
        own = std::isnan(own) ? infinity : element_allowance * expected_error(own, usual, replays_);
    }
  });
  return bounds;
}

std::vector<double> Expectation::slice_errors(const View* got) {
  const View walk = got != nullptr ? got->coalesced() : View();
  parallel_pieces(tensor_.count(), strip_length, [&](int64_t first, int64_t count) {
    StripOf<double> errors{};
    if (got != nullptr) walk.read(first, count, errors.data());
    simd_for(count,
             [&errors, want = &want_[first], sums = &squares_[first], rule = rule_](int64_t i) {
               const double excess = rule.excess(want[i], errors[i]);
               errors[i] = is_finite(excess + sums[i]) ? excess * excess : 0;
             });
    slices_.add(first, count, errors.data());
  });
  return slices_.take();
}

// Names the indices that hold wrong elements, along each axis where they are few.
std::string Expectation::region_of_wrong(const View& got, const std::vector<double>& bounds) const {
  const Dims& dims = tensor_.dims;
  std::vector<std::vector<bool>> holds_wrong;
  for (const int64_t extent : dims) holds_wrong.emplace_back(extent);
  const View walk = got.coalesced();
  int64_t wrong = 0;
  for (int64_t first = 0; first < tensor_.count(); first += strip_length) {
    const int64_t count = std::min(strip_length, tensor_.count() - first);
    StripOf<double> values;
    StripOf<int64_t> is_right;
    walk.read(first, count, values.data());
    rule_.accept_each({&want_[first], &bounds[first]}, values.data(), count, is_right);
    for (int64_t i = 0; i < count; ++i) {
      if (is_right[i] != 0) continue;
      ++wrong;
      int64_t rest = first + i;
      for (size_t axis = dims.size(); axis-- > 0; rest /= dims[axis])
        holds_wrong[axis][rest % dims[axis]] = true;
    }
  }
  std::vector<std::string> words;
  for (const std::vector<bool>& along : holds_wrong) {
    // Scattered elements hit few indices too, but seldom one twice.
    const auto hit = std::ranges::count(along, true);
    const bool is_few = 2 * hit <= std::ssize(along) && (2 * hit <= wrong || wrong == 1);
    const std::string ranges = is_few ? index_ranges(along) : ":";
    words.push_back(ranges.contains(',') ? "{" + ranges + "}" : ranges);
  }
  return std::ranges::count(words, ":") < std::ssize(words) ? "[" + join(words, ",") + "]" : "";
}

OutputResult Expectation::judge(const View& got) {
  const std::vector<double> bounds = element_bounds();
  Tally tally(tensor_, got, rule_);
  tally.open(all_axes(tensor_.dims.size()));
  parallel_pieces(tensor_.count(), strip_length, [&](int64_t first, int64_t count) {
    tally.take(first, count, {&want_[first], &bounds[first]});
  });
  OutputResult result = tally.result();

  NoisiestSlice noisiest;
  const std::vector<double> errors = slice_errors(&got);
  for (int64_t slice = 0; slice < std::ssize(errors); ++slice) {
    const double expected = norms_[slice].expected();
    if (expected > 0)
      noisiest.offer(
          {slice, std::sqrt(errors[slice]) / expected, norms_[slice].allowed() / expected});
  }
  if (noisiest.allowed > 0) {
    noisiest.report(result);
    if (noisiest.fails())
      result.limit_ratio = larger(result.limit_ratio, noisiest.ratio / noisiest.allowed);
  }
  if (result.is_wrong())
    result.where =
        result.wrong > 0 ? region_of_wrong(got, bounds) : slices_.name_of(noisiest.slice);

  // Zeros may fail by their RMS where no single element is sure to show it.
  if (result.constrained == 0 && result.count > 0 &&
      std::sqrt(slice_errors(nullptr).front()) > norms_.front().allowed())
    result.constrained = result.count - result.open;
  return result;
}

}  // namespace ulpgate
