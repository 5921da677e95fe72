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
    max_ulp = std::max(max_ulp, output.max_ulp);
    limit_ratio = std::max(limit_ratio, output.limit_ratio);
    if (output.pcc) least_pcc = std::min(least_pcc.value_or(1), *output.pcc);
  }
}

std::vector<std::string> Comparison::Accuracy::row(const std::string& group,
                                                   const std::string& backend) const {
  const auto count = [&](Status status) { return counts[static_cast<size_t>(status)]; };
  std::vector<std::string> cells{group,
                                 backend,
                                 std::to_string(count(Status::passed)),
                                 std::to_string(count(Status::failed) + count(Status::known)),
                                 std::to_string(count(Status::mistrusted)),
                                 std::to_string(count(Status::skipped))};
  if (outputs == 0) return cells;
  cells.insert(cells.end(),
               {pcc_text(least_pcc), brief(max_ulp),
                percent(exact_shares / static_cast<double>(outputs)), brief(limit_ratio)});
  return cells;
}

void Comparison::add(const Result& result) {
  const size_t place = std::ranges::find(backends_, result.backend) - backends_.begin();
  if (place == backends_.size()) backends_.push_back(result.backend);
  all_[place].add(result);
  if (result.outputs.empty() || result.status == Status::skipped) return;
  const std::string driver = result.repro.substr(0, result.repro.find(' '));
  groups_[driver + " " + result.outputs.front().dtype][place].add(result);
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
