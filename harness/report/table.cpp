#include "harness/report/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include "harness/report/plain_text.hpp"

namespace ulpgate {

std::string format_table(const Table& rows, size_t text_columns, std::string_view indent) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line(indent);
    for (size_t i = 0; i < row.size(); ++i) {
      line += i < text_columns ? fmt::format("{:<{}}  ", one_line(row[i]), widths[i])
                               : fmt::format("{:>{}}  ", one_line(row[i]), widths[i]);
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

std::string brief(double value) {
  return value >= 100 && value < 1e6 ? fmt::format("{:.0f}", value) : fmt::format("{:.3g}", value);
}

std::string pcc_text(const std::optional<double>& pcc) {
  return pcc ? fmt::format("{:.6f}", *pcc) : "n/a";
}

std::string percent(double share) {
  if (share == 0 || share == 1) return fmt::format("{}%", 100 * share);
  return fmt::format("{:.1f}%", std::clamp(100 * share, 0.1, 99.9));
}

}  // namespace ulpgate
