#include "harness/files/text_file.hpp"

#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "core/error.hpp"

namespace ulpgate {

void drop_byte_order_mark(std::string& text) {
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  if (text.starts_with(mark)) text.erase(0, mark.size());
}

std::string obstacle_to_reading(const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (fs::is_directory(status)) return fmt::format("'{}' is a folder, not a file", path);
  if (!fs::status_known(status)) return fmt::format("cannot read '{}': {}", path, error.message());
  if (!fs::exists(status) && fs::is_symlink(path, error))
    return fmt::format("'{}' is a link that leads to no file", path);
  return "";
}

std::optional<std::string> read_text_file(const std::string& path, size_t max_bytes) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  for (std::array<char, 1 << 14> block{}; file && text.size() <= max_bytes;) {
    text.append(block.data(), file.read(block.data(), block.size()).gcount());
  }
  if (text.size() > max_bytes) return std::nullopt;
  if (!file.eof()) throw InputError("cannot read '{}': {}", path, std::strerror(errno));
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    throw InputError("{}:1: expected UTF-8, got UTF-16", path);
  }
  drop_byte_order_mark(text);
  return text;
}

}  // namespace ulpgate
