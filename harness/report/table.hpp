#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ulpgate {

using Table = std::vector<std::vector<std::string>>;

// Aligned lines, each starting with `indent`. The first `text_columns` columns align on the left,
// and the others, which hold numbers, on the right.
std::string format_table(const Table& rows, size_t text_columns, std::string_view indent);

// Three significant digits, or a whole number up to a million.
std::string brief(double value);
// Six decimals, or "n/a".
std::string pcc_text(const std::optional<double>& pcc);
// A percentage that is 0% or 100% only where the share is exactly that.
std::string percent(double share);

}  // namespace ulpgate
