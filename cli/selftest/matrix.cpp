#include "cli/selftest/matrix.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "cli/selftest/gates.hpp"
#include "harness/report/table.hpp"

namespace ulpgate {
namespace {

constexpr size_t max_errors_shown = 10;

std::string share_text(const Share& share) {
  return share.judged == 0 ? "n/a" : fmt::format("{}/{}", share.rejected, share.judged);
}

std::string fill_marks(const Score& score, const std::set<std::string>& fills) {
  std::string marks;
  for (const std::string& fill : fills) {
    const auto found = score.by_fill.find(fill);
    const Share share = found == score.by_fill.end() ? Share() : found->second;
    marks += share.judged == 0 ? "  " : share.is_all() ? "# " : share.rejected > 0 ? "+ " : ". ";
  }
  return marks;
}

// The names stand upright, so that a column is one character wide.
Table fill_headings(const std::set<std::string>& fills) {
  size_t height = 1;
  for (const std::string& fill : fills) height = std::max(height, fill.size());
  Table rows(height, {"", ""});
  for (const std::string& fill : fills) {
    const std::string upright = fmt::format("{:>{}}", fill, height);
    for (size_t row = 0; row < height; ++row) rows[row][1] += {upright[row], ' '};
  }
  return rows;
}

std::string matrix(const std::vector<Score>& scores, std::string_view heading) {
  if (scores.empty()) return "";
  std::set<std::string> fills;
  for (const Score& score : scores) {
    for (const auto& [fill, share] : score.by_fill) fills.insert(fill);
  }
  Table table = fill_headings(fills);
  table.back().front() = heading;
  table.back().insert(table.back().end(), {"ulpgate", "pcc", "allclose"});
  for (const Score& score : scores) {
    table.push_back({std::string(score.specimen.name), fill_marks(score, fills),
                     share_text(score.ulpgate), share_text(score.pcc), share_text(score.allclose),
                     !score.errors.empty() ? "WRONG" : (score.excused > 0 ? "excused" : "")});
  }
  return format_table(table, 2, "") + "\n";
}

std::string errors_text(const Score& score) {
  std::string text;
  const size_t shown = std::min(score.errors.size(), max_errors_shown);
  for (size_t i = 0; i < shown; ++i) {
    text += fmt::format("{}: {}\n", score.specimen.name, score.errors[i]);
  }
  if (shown == score.errors.size()) return text;
  return text + fmt::format("{}: and {} more\n", score.specimen.name, score.errors.size() - shown);
}

// For each of the three judges, the sum of what `count` makes of each kernel's share.
std::vector<std::string> totals_row(std::string label, const std::vector<Score>& scores,
                                    Share (*count)(const Share&)) {
  std::vector<std::string> row{std::move(label)};
  for (const auto judge : {&Score::ulpgate, &Score::pcc, &Score::allclose}) {
    Share total;
    for (const Score& score : scores) {
      if ((score.*judge).judged == 0) continue;
      const Share share = count(score.*judge);
      total = {total.rejected + share.rejected, total.judged + share.judged};
    }
    row.push_back(share_text(total));
  }
  return row;
}

Share always(const Share& share) { return {share.is_all() ? 1U : 0U, 1}; }
Share ever(const Share& share) { return {share.rejected > 0 ? 1U : 0U, 1}; }
Share each_problem(const Share& share) { return share; }

}  // namespace

std::string matrix_text(const std::vector<Score>& scores) {
  std::vector<Score> faults;
  std::vector<Score> correct;
  std::string errors;
  size_t error_count = 0;
  size_t excused = 0;
  for (const Score& score : scores) {
    (score.specimen.is_faulty() ? faults : correct).push_back(score);
    errors += errors_text(score);
    error_count += score.errors.size();
    excused += score.excused;
  }
  const Table totals{{"Totals", "ulpgate", "pcc", "allclose"},
                     totals_row("faults caught on every problem", faults, always),
                     totals_row("faults caught on any problem", faults, ever),
                     totals_row("faulty problems caught", faults, each_problem),
                     totals_row("correct kernels ever rejected", correct, ever),
                     totals_row("correct problems rejected", correct, each_problem)};
  return fmt::format(
      "{}{}A fill rejected # all, + some or . none of the problems that it ran on. The figures are "
      "problems\nrejected/judged. On the fill {}, pcc demands {} and allclose has PyTorch's "
      "default tolerances.\n\n{}{}{}\nwrong verdicts:{} excused escapes:{}\n",
      matrix(correct, "Correct kernels"), matrix(faults, "Faults"), ordinary_fill, least_pcc,
      errors, errors.empty() ? "" : "\n", format_table(totals, 1, ""), error_count, excused);
}

}  // namespace ulpgate
