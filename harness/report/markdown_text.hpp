#pragma once

#include <string>
#include <string_view>

// Users' text in Markdown, where it must stay text. Each cuts a long one short, since a comment on
// a pull request has a limited size.
namespace ulpgate::markdown {

// A heading with a green or red mark, and a blank line.
std::string title(bool is_green, std::string_view words);
bool is_title(std::string_view line);
// One line of prose.
std::string text(std::string_view raw, size_t max_bytes = 240);
// Lines in a fixed font, as a block.
std::string block(std::string_view raw);

}  // namespace ulpgate::markdown
