#include "drivers/grammar/files.hpp"

#include <filesystem>
#include <optional>
#include <vector>

#include "core/error.hpp"
#include "harness/files/text_file.hpp"
#include "harness/run/plugin_path.hpp"

namespace ulpgate {
namespace {

namespace fs = std::filesystem;

bool is_file(const fs::path& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  return fs::exists(status) && !fs::is_directory(status);
}

std::vector<fs::path> own_folders() {
  const fs::path own = installed_folder("share");
  return {own, own / "inputs", own / "cases"};
}

std::optional<std::string> find_from_command_line(const std::string& name) {
  if (is_file(name)) return name;
  for (const fs::path& folder : own_folders()) {
    if (is_file(folder / name)) return fs::canonical(folder / name);
  }
  return std::nullopt;
}

// One name for a file, however the way to it was spelled: known failures, shards and comparisons of
// runs all go by the repro. A file below the working directory is named from there.
std::string usual_name(const fs::path& path) {
  const fs::path full = fs::weakly_canonical(fs::absolute(path).parent_path()) / path.filename();
  const fs::path relative = full.lexically_relative(fs::current_path());
  if (*relative.begin() != "..") return relative;
  return is_same_file(path, path.lexically_normal()) ? path.lexically_normal() : path;
}

}  // namespace

FoundFile find_file(const std::string& name, std::span<const std::string> includers) {
  const std::optional<std::string> plain = find_from_command_line(name);
  for (auto includer = includers.rbegin(); includer != includers.rend(); ++includer) {
    const std::string beside = fs::path(*includer).parent_path() / name;
    if (is_file(beside))
      return {beside, plain && is_same_file(*plain, beside) ? name : usual_name(beside)};
  }
  if (plain) return {*plain, name};
  std::vector<std::string> places{name};
  for (const std::string& includer : includers)
    places.push_back(fs::path(includer).parent_path() / name);
  for (const fs::path& folder : own_folders()) places.push_back(folder / name);
  for (const std::string& place : places) {
    if (const std::string obstacle = obstacle_to_reading(place); !obstacle.empty())
      throw InputError("{}", obstacle);
  }
  throw InputError("found no file '{}' {}in the working directory or among ulpgate's own", name,
                   includers.empty() ? "" : "beside the batch file, ");
}

bool is_same_file(const std::string& a, const std::string& b) {
  std::error_code error;
  return fs::equivalent(a, b, error);
}

const std::string& BatchTexts::get(const std::string& path) {
  if (const auto known = texts_.find(path); known != texts_.end()) return known->second;
  std::optional<std::string> text = read_text_file(path, max_batch_bytes - bytes_);
  if (!text) {
    throw InputError("'{}' is too large: the limit for all batch files together is {} MiB", path,
                     max_batch_bytes >> 20);
  }
  bytes_ += text->size();
  return texts_[path] = std::move(*text);
}

}  // namespace ulpgate
