#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ulpgate {

using Table = std::vector<std::vector<std::string>>;

// Aligned lines, each starting with `indent`. The first `text_columns` columns align on the left,
// and the others, which hold numbers, on the right.
std::string format_table(const Table& rows, size_t text_columns, std::string_view indent);

// With a blank for each control character, so that a backend's words can neither break a line nor
// steer the terminal.
std::string one_line(std::string_view text);
// Without the blanks and tabs at its ends.
std::string_view trimmed(std::string_view text);

// Three significant digits, or a whole number up to a million.
std::string brief(double value);
// A percentage that is 0% or 100% only where the share is exactly that.
std::string percent(double share);

}  // namespace ulpgate
