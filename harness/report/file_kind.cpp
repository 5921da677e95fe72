#include "harness/report/file_kind.hpp"

#include <filesystem>
#include <fstream>

#include "core/error.hpp"
#include "harness/files/text_file.hpp"
#include "harness/report/markdown_text.hpp"
#include "harness/report/output.hpp"
#include "harness/report/result_json.hpp"

namespace ulpgate {
namespace {

constexpr size_t telling_bytes = 1024;

bool starts_as_junit(std::string_view text) {
  return text.starts_with("<?xml") && text.contains(R"(<testsuites name="ulpgate")");
}

bool starts_as_page(std::string_view text) {
  return text.starts_with("<!DOCTYPE html>") && text.contains("<title>ulpgate</title>");
}

}  // namespace

const FileKind json_kind{"--json", "results", starts_as_result};
const FileKind junit_kind{"--junit", "JUnit report", starts_as_junit};
const FileKind markdown_kind{"--markdown", "Markdown report", markdown::is_title};
const FileKind html_kind{"--html", "HTML report", starts_as_page};

void FileKind::check_replaceable(const std::string& path) const {
  namespace fs = std::filesystem;
  std::error_code error;
  if (fs::is_directory(path, error)) throw InputError("cannot write '{}': it is a folder", path);
  if (path.empty() || is_stream(path)) return;
  if (!fs::is_directory(fs::absolute(path).parent_path(), error))
    throw InputError("cannot write '{}': its folder does not exist", path);
  std::string text(telling_bytes, '\0');
  text.resize(std::ifstream(path, std::ios::binary).read(text.data(), telling_bytes).gcount());
  drop_byte_order_mark(text);
  text.erase(0, text.find_first_not_of(" \t\r\n"));
  if (text.empty() || starts(text)) return;
  throw InputError(
      "{} would overwrite '{}', which holds no {} of ulpgate's; remove it, or name another", option,
      path, name);
}

}  // namespace ulpgate
