#pragma once

#include <optional>
#include <string>

namespace ulpgate {

// Some editors start a UTF-8 file with one.
void drop_byte_order_mark(std::string& text);

// Why `path` cannot be read as a file, though something is there; or else nothing.
std::string obstacle_to_reading(const std::string& path);

// All of a file or pipe, without a byte order mark; nothing if it has more than `max_bytes`.
// Throws InputError, naming the file, if it cannot be read or is in UTF-16.
std::optional<std::string> read_text_file(const std::string& path, size_t max_bytes);

}  // namespace ulpgate
