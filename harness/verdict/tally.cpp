#include "harness/verdict/tally.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <stdexcept>

#include "core/parallel.hpp"

namespace ulpgate {
namespace {

constexpr size_t worst_kept = 5;

// Merges centred sums by the formula of Chan, Golub and LeVeque.
class Correlation {
 public:
  struct Side {
    double pivot;
    double sum;
    double squares;
  };

  void add(double count, Side x, Side y, double products) {
    if (count == 0) return;
    const double dx = x.pivot + x.sum / count - mean_x_;
    const double dy = y.pivot + y.sum / count - mean_y_;
    const double share = count / (count_ + count);
    xx_ += x.squares - x.sum * x.sum / count + dx * dx * count_ * share;
    yy_ += y.squares - y.sum * y.sum / count + dy * dy * count_ * share;
    xy_ += products - x.sum * y.sum / count + dx * dy * count_ * share;
    mean_x_ += dx * share;
    mean_y_ += dy * share;
    count_ += count;
  }

  std::optional<double> pcc() const {
    if (!(xx_ > 0 && yy_ > 0)) return std::nullopt;
    // The digits past these depend on how the threads shared the work.
    return std::round(std::clamp(xy_ / (std::sqrt(xx_) * std::sqrt(yy_)), -1.0, 1.0) * 1e9) / 1e9;
  }

 private:
  double count_ = 0;
  double mean_x_ = 0;
  double mean_y_ = 0;
  double xx_ = 0;
  double yy_ = 0;
  double xy_ = 0;
};

// As the screen has it.
bool is_regular(const Grid& grid, double want, double got) {
  const double best = grid.round(want);
  return is_finite(got) & (best >= grid.lowest) & (best <= grid.max);
}

}  // namespace

Tally::Tally(const Tensor& tensor, View got, const StoreRule& rule)
    : tensor_(tensor), got_(std::move(got)), rule_(rule), parts_(thread_count()) {}

void Tally::open(const Dims& order) {
  order_ = order;
  walk_ = got_.permuted(order).coalesced();
  cells_.emplace(tensor_.dims, order);
  noise_.emplace(tensor_.dims, order, rule_);
}

void Tally::take(int64_t first, int64_t count, Estimates estimates) {
  Part& part = parts_[thread_index()];
  if (exit_ != nullptr && exit_->is_requested()) return;
  Figures& figures = part.figures;
  const Grid& grid = rule_.screen_rule().grid;
  StripOf<double> got;
  walk_.read(first, count, got.data());
  for (int64_t i = 0; figures.regular == 0 && i < count; ++i) {
    if (!is_regular(grid, estimates.value[i], got[i])) continue;
    figures.want_pivot = estimates.value[i];
    figures.got_pivot = got[i];
    figures.best_pivot = grid.round(estimates.value[i]);
    break;
  }
  if (estimates.noise != nullptr && exit_ == nullptr)
    noise_->add(first, count, estimates, got.data());
  StripOf<double> chosen;
  if (estimates.one_sided != nullptr) {
    simd_for(count, [&chosen, &got, estimates](int64_t i) {
      const double side = estimates.one_sided[i];
      const double bound = estimates.bound[i];
      const bool applies = ((got[i] - estimates.value[i]) * side > 0) & (bound < infinity);
      chosen[i] = applies ? smaller(std::abs(side), bound) : bound;
    });
    estimates.bound = chosen.data();
  }
  Screened screened;
  const int64_t regular_before = figures.regular;
  screen(rule_.screen_rule(), estimates, got.data(), count, figures, screened);
  part.seen += count;
  if (figures.max_ulp > 0.5) part.ulps.add(screened.excess.data(), count);
  if (screened.suspects == 0) return;
  StripOf<double> ratios;
  const bool all_regular = figures.regular - regular_before == count;
  const int64_t wrong = all_regular ? decide<true>(screened, figures, ratios)
                                    : decide<false>(screened, figures, ratios);
  part.wrong += wrong;
  if (wrong == 0) return;
  if (exit_ != nullptr) return exit_->request();
  record_wrong(part, first, count, screened, ratios);
  if (!all_regular) measure_irregular(part, screened, ratios);
}

template <bool all_regular>
int64_t Tally::decide(const Screened& screened, Figures& figures, StripOf<double>& ratios) const {
  const int64_t count = screened.suspects;
  StripOf<int64_t> marks;
  // A strip's counts fit side by side in one word.
  constexpr int64_t wrong_mark = 1;
  constexpr int64_t inexact_mark = int64_t{1} << 16;
  constexpr int64_t constrained_mark = int64_t{1} << 32;
  simd_for(count, [&screened, &ratios, &marks, rule = rule_](int64_t i) {
    const double want = screened.want[i];
    const double bound = screened.bound[i];
    const double got = screened.got[i];
    const Grid& grid = rule.screen_rule().grid;
    const bool is_accepted = rule.accepts(want, bound, got);
    // The screen has counted the regular ones.
    const int64_t uncounted = (rule.is_exact(want, got) ? 0 : inexact_mark) +
                              (rule.accepts(want, bound, 0) ? 0 : constrained_mark);
    marks[i] = (all_regular || is_regular(grid, want, got) ? 0 : uncounted) +
               (is_accepted ? 0 : wrong_mark);

    const double held = rule.held(want);
    const double ratio = std::abs(got - held) / rule.limit(held, bound);
    // A flush, or an overflow, says nothing of the margin.
    const bool shows_margin = is_finite(ratio) & (got != 0) & (std::abs(want) <= grid.max);
    const double within = shows_margin ? smaller(ratio, 1) : 0;
    // A tie that went the wrong way is just beyond its limit.
    const double beyond = ratio == ratio ? larger(ratio, 1 + 0x1p-20) : infinity;
    ratios[i] = is_accepted ? within : beyond;
  });
  int64_t marked = 0;
  run_widest([&] {
    // As integers, which are ordered as the ratios are, so that the loop vectorises.
    int64_t sum = 0;
    auto largest = std::bit_cast<int64_t>(figures.max_ratio);
    for (int64_t i = 0; i < count; ++i) {
      sum += marks[i];
      largest = std::max(largest, std::bit_cast<int64_t>(smaller(ratios[i], 1)));
    }
    marked = sum;
    figures.max_ratio = std::bit_cast<double>(largest);
  });
  const int64_t inexact = marked % constrained_mark / inexact_mark;
  figures.inexact += inexact;
  figures.not_close += inexact;
  figures.constrained += marked / constrained_mark;
  return marked % inexact_mark;
}

void Tally::record_wrong(Part& part, int64_t first, int64_t count, const Screened& screened,
                         const StripOf<double>& ratios) const {
  StripOf<int32_t> cells;
  cells_->locate(first, count, cells);
  part.wrong_by_cell.resize(cells_->size());
  int64_t* const wrong_by_cell = part.wrong_by_cell.data();
  std::vector<Offender>& worst = part.worst;
  // Only those that pass this one are kept. At first that is any wrong element.
  Offender bar = worst.size() == worst_kept ? worst.back() : Offender{.ratio = 1, .index = -1};
  for (int64_t i = 0, suspects = screened.suspects; i < suspects; ++i) {
    const int64_t place = std::min(static_cast<int64_t>(screened.place[i]), count - 1);
    wrong_by_cell[cells[place]] += ratios[i] > 1 ? 1 : 0;
    if (!(Offender{.ratio = ratios[i], .index = first + place} < bar)) continue;
    const double want = rule_.held(screened.want[i]);
    const Offender offender{ratios[i], first + place, screened.got[i], want,
                            rule_.limit(want, screened.bound[i])};
    worst.insert(std::upper_bound(worst.begin(), worst.end(), offender), offender);
    if (worst.size() > worst_kept) worst.pop_back();
    if (worst.size() == worst_kept) bar = worst.back();
  }
}

void Tally::measure_irregular(Part& part, const Screened& screened,
                              const StripOf<double>& ratios) const {
  StripOf<double> ulps;
  simd_for(screened.suspects, [&screened, &ratios, &ulps, rule = rule_](int64_t i) {
    const Grid& grid = rule.screen_rule().grid;
    const double want = rule.held(screened.want[i]);
    const double error = std::abs(screened.got[i] - want) / grid.gap(want);
    ulps[i] = ((ratios[i] > 1) & !is_regular(grid, screened.want[i], screened.got[i])) ? error : 0;
  });
  part.ulps.add(ulps.data(), screened.suspects);
}

void Tally::add_pictures(OutputResult& result) const {
  UlpHistogram ulps;
  std::vector<int64_t> wrong_by_cell(cells_->size());
  for (const Part& part : parts_) {
    ulps.merge(part.ulps);
    for (size_t cell = 0; cell < part.wrong_by_cell.size(); ++cell) {
      wrong_by_cell[cell] += part.wrong_by_cell[cell];
    }
  }
  result.ulp_histogram = ulps.bins(result.count);
  result.error_map = cells_->map(wrong_by_cell);
  result.shape = tensor_.dims;
}

OutputResult Tally::result() {
  OutputResult result{tensor_.name, std::string(to_string(tensor_.dtype))};
  Correlation actual;
  Correlation best;
  std::vector<Offender> worst;
  for (const Part& part : parts_) {
    const Figures& f = part.figures;
    result.count += part.seen;
    result.wrong += part.wrong;
    result.inexact += f.inexact;
    result.not_close += f.not_close;
    result.open += f.open;
    result.constrained += f.constrained;
    result.max_abs = larger(result.max_abs, f.max_abs);
    result.max_rel = larger(result.max_rel, f.max_rel);
    result.max_ulp = larger(result.max_ulp, f.max_ulp);
    result.limit_ratio = larger(result.limit_ratio, f.max_ratio);
    const auto count = static_cast<double>(f.regular);
    const Correlation::Side want{f.want_pivot, f.want, f.want_want};
    actual.add(count, want, {f.got_pivot, f.got, f.got_got}, f.want_got);
    best.add(count, want, {f.best_pivot, f.best, f.best_best}, f.want_best);
    worst.insert(worst.end(), part.worst.begin(), part.worst.end());
  }
  if (result.count != tensor_.count())
    throw std::logic_error("the reference left out elements of " + tensor_.name);
  result.pcc = actual.pcc();
  result.best_pcc = best.pcc();
  if (noise_) noise_->report(result);
  if (result.wrong > 0) add_pictures(result);

  std::sort(worst.begin(), worst.end());
  for (const Offender& offender : std::span(worst).first(std::min(worst.size(), worst_kept))) {
    const Dims walked = coordinates_of(offender.index, permute(tensor_.dims, order_));
    Dims index(walked.size());
    for (size_t i = 0; i < walked.size(); ++i) index[order_[i]] = walked[i];
    result.worst.push_back({index, offender.got, offender.want, offender.limit});
    result.limit_ratio = larger(result.limit_ratio, offender.ratio);
  }
  return result;
}

}  // namespace ulpgate
