#pragma once

#include <string>
#include <string_view>

// Makes the words of a backend or a user fit to be shown.
namespace ulpgate {

// With a blank for each control character, so that they can neither break a line nor steer the
// terminal.
std::string one_line(std::string_view text);
// Without the blanks and tabs at its ends.
std::string_view trimmed(std::string_view text);
// With U+FFFD for bytes that are not UTF-8.
std::string valid_utf8(std::string_view text);

}  // namespace ulpgate
