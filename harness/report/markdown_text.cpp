#include "harness/report/markdown_text.hpp"

#include <fmt/core.h>

#include "harness/report/plain_text.hpp"

namespace ulpgate::markdown {
namespace {

constexpr std::string_view green_heading = "## \u2705";
constexpr std::string_view red_heading = "## \u274C";

constexpr size_t max_block_bytes = 3000;

}  // namespace

std::string title(bool is_green, std::string_view words) {
  return fmt::format("{} {}\n\n", is_green ? green_heading : red_heading, text(words));
}

bool is_title(std::string_view line) {
  return line.starts_with(green_heading) || line.starts_with(red_heading);
}

std::string text(std::string_view raw, size_t max_bytes) {
  std::string escaped;
  for (const char c : shortened(one_line(raw), max_bytes)) {
    const bool starts_character = (c & 0xC0) != 0x80;
    if (starts_character && escaped.size() >= 2 * max_bytes) return escaped + "\u2026";
    if (std::string_view(R"(\`*_[]<>&|~#$)").contains(c)) escaped += '\\';
    escaped += c;
    // A backslash would not keep GitHub from notifying whoever has the name.
    if (c == '@') escaped += "<!---->";
  }
  return escaped;
}

std::string block(std::string_view raw) {
  const std::string lines = shortened(raw, max_block_bytes);
  std::string fence = "```";
  while (lines.contains(fence)) fence += fence;
  return fmt::format("{0}text\n{1}{2}{0}\n", fence, lines, lines.ends_with('\n') ? "" : "\n");
}

}  // namespace ulpgate::markdown
