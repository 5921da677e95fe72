#pragma once

#include <string>
#include <string_view>

namespace ulpgate {

// A kind of file that ulpgate writes, told by its first bytes.
struct FileKind {
  std::string_view option;
  std::string_view name;
  bool (*starts)(std::string_view text);

  // Throws InputError unless `path` is new, empty, a stream or of this kind, and has a folder.
  void check_replaceable(const std::string& path) const;
};

extern const FileKind json_kind;
extern const FileKind junit_kind;
extern const FileKind markdown_kind;
extern const FileKind html_kind;

}  // namespace ulpgate
