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
// Valid UTF-8, with an ellipsis in place of what lies beyond `bytes`.
std::string shortened(std::string_view text, size_t bytes);
// "1 case" or "2 cases".
std::string counted(size_t count, std::string_view noun);
// With U+FFFD for bytes that are not UTF-8.
std::string valid_utf8(std::string_view text);

}  // namespace ulpgate
