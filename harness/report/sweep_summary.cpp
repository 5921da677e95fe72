#include "harness/report/sweep_summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/text.hpp"

namespace ulpgate {
namespace {

constexpr size_t max_series_shown = 40;
constexpr size_t max_ranges_shown = 32;

// How many of the first values each follow from the one before.
size_t run_length(std::span<const int64_t> values, auto follows) {
  size_t length = 1;
  while (length < values.size() && follows(values[length - 1], values[length])) ++length;
  return length;
}

// The text of the longest range that starts `values`, which lose it.
std::string take_range(std::span<const int64_t>& values) {
  const int64_t first = values[0];
  const int64_t second = values.size() > 1 ? values[1] : first;
  const int64_t step = second - first;
  const int64_t factor = first > 0 ? second / first : 0;
  const size_t added =
      run_length(values, [&](int64_t a, int64_t b) { return step > 0 && b - a == step; });
  const size_t multiplied = run_length(values, [&](int64_t a, int64_t b) {
    return factor > 1 && b % factor == 0 && b / factor == a;
  });
  const size_t length = std::max(added, multiplied) < 3 ? 1 : std::max(added, multiplied);
  const int64_t last = values[length - 1];
  values = values.subspan(length);
  if (length == 1) return std::to_string(first);
  if (multiplied > added) return fmt::format("{}..{}*{}", first, last, factor);
  return fmt::format("{}..{}{}", first, last, step == 1 ? "" : fmt::format("+{}", step));
}

}  // namespace

std::string ranges_text(std::span<const int64_t> values) {
  std::vector<std::string> ranges;
  while (!values.empty() && ranges.size() < max_ranges_shown) ranges.push_back(take_range(values));
  return join(ranges, ",") + (values.empty() ? "" : fmt::format(" and {} more", values.size()));
}

void SweepSummary::add(const SweepPoint& point, Status status) {
  if (point.series.empty()) return;
  const auto [place, is_new] = places_.try_emplace(point.series, series_.size());
  if (is_new) series_.push_back({point.series, point.variable});
  series_[place->second].is_red |= status == Status::failed || status == Status::mistrusted;
  auto& sizes = series_[place->second].sizes;
  if (sizes.empty() || sizes.back().first != point.value) {
    sizes.emplace_back(point.value, Verdict::skipped);
  }
  // In the order of Status.
  constexpr std::array verdicts{Verdict::passes, Verdict::fails, Verdict::skipped,
                                Verdict::mistrusted, Verdict::fails};
  sizes.back().second = std::max(sizes.back().second, verdicts.at(static_cast<size_t>(status)));
}

std::string SweepSummary::Series::text() const {
  constexpr std::array labels{"skipped", "passes", "mistrusted", "fails"};
  std::string lines = fmt::format("  {}\n", name);
  for (size_t verdict = labels.size(); verdict-- > 0;) {
    std::vector<int64_t> values;
    for (const auto& [value, its_verdict] : sizes) {
      if (static_cast<size_t>(its_verdict) == verdict) values.push_back(value);
    }
    if (values.empty()) continue;
    lines += fmt::format("    {} at {}={} ({} of {})\n", labels.at(verdict), variable,
                         ranges_text(values), values.size(), sizes.size());
  }
  return lines;
}

std::string SweepSummary::text(bool only_red) const {
  std::vector<const Series*> shown;
  for (const Series& series : series_) {
    if (series.is_red || !only_red) shown.push_back(&series);
  }
  if (shown.empty()) return "";
  const auto fails = [](const Series* series) {
    return std::ranges::any_of(series->sizes,
                               [](const auto& size) { return size.second > Verdict::passes; });
  };
  std::stable_partition(shown.begin(), shown.end(), fails);
  std::string text = "Sweeps:\n";
  const std::span rest = std::span(shown).subspan(std::min(shown.size(), max_series_shown));
  for (size_t i = 0; i < shown.size() - rest.size(); ++i) text += shown[i]->text();
  if (rest.empty()) return text;
  return text + fmt::format("  and {} more, of which {} fail\n", rest.size(),
                            std::ranges::count_if(rest, fails));
}

}  // namespace ulpgate
