#include "harness/report/comparison.hpp"

#include <algorithm>

#include "harness/report/table.hpp"

namespace ulpgate {

void Comparison::Accuracy::add(const Result& result) {
  ++counts[static_cast<size_t>(result.status)];
  if (result.status == Status::skipped) return;
  for (const OutputResult& output : result.outputs) {
    ++outputs;
    exact_shares += output.exact_share();
    max_abs = std::max(max_abs, output.max_abs);
    max_rel = std::max(max_rel, output.max_rel);
    max_ulp = std::max(max_ulp, output.max_ulp);
    limit_ratio = std::max(limit_ratio, output.limit_ratio);
    if (output.pcc) least_pcc = std::min(least_pcc.value_or(1), *output.pcc);
  }
}

std::string Comparison::Accuracy::mean_exact() const {
  return percent(exact_shares / static_cast<double>(outputs));
}

std::vector<std::string> Comparison::Accuracy::row(const std::string& group,
                                                   const std::string& backend) const {
  std::vector<std::string> cells{group,
                                 backend,
                                 std::to_string(count(Status::passed)),
                                 std::to_string(count(Status::failed) + count(Status::known)),
                                 std::to_string(count(Status::mistrusted)),
                                 std::to_string(count(Status::skipped))};
  if (outputs == 0) return cells;
  cells.insert(cells.end(),
               {pcc_text(least_pcc), brief(max_ulp), mean_exact(), brief(limit_ratio)});
  return cells;
}

void Comparison::add(const Result& result) {
  const size_t place = std::ranges::find(backends_, result.backend) - backends_.begin();
  if (place == backends_.size()) backends_.push_back(result.backend);
  all_[place].add(result);
  const std::string driver(driver_of(result));
  // A failure's figures would hide those of all the passes.
  result.status == Status::passed ? drivers_[driver].add(result)
                                  : drivers_[driver].add({.status = result.status});
  if (result.outputs.empty() || result.status == Status::skipped) return;
  groups_[driver + " " + result.outputs.front().dtype][place].add(result);
}

std::string Comparison::drivers_text() const {
  Table table{{"driver", "passed", "failed", "known", "skipped", "error/limit", "bit-exact", "pcc",
               "abs", "rel"}};
  for (const auto& [driver, all] : drivers_) {
    table.push_back({driver, std::to_string(all.count(Status::passed)),
                     std::to_string(all.count(Status::failed) + all.count(Status::mistrusted)),
                     std::to_string(all.count(Status::known)),
                     std::to_string(all.count(Status::skipped))});
    if (all.outputs == 0) continue;
    table.back().insert(table.back().end(),
                        {brief(all.limit_ratio), all.mean_exact(), pcc_text(all.least_pcc),
                         brief(all.max_abs), brief(all.max_rel)});
  }
  return "By driver, with the worst figures of its passes (only error/limit decides; some fills "
         "are huge):\n" +
         format_table(table, 1, "  ");
}

std::string Comparison::text() const {
  Table table{{"cases", "backend", "passed", "failed", "mistrusted", "skipped", "least pcc",
               "max ulp", "mean exact", "max error/limit"}};
  const auto add_rows = [&](const std::string& name, const Group& group) {
    for (const auto& [place, accuracy] : group) {
      table.push_back(accuracy.row(place == group.begin()->first ? name : "", backends_[place]));
    }
  };
  if (groups_.size() > 1) {
    for (const auto& [name, group] : groups_) add_rows(name, group);
  }
  add_rows("all", all_);
  return "Accuracy by backend:\n" + format_table(table, 2, "  ");
}

}  // namespace ulpgate
