#include "harness/report/results_file.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "harness/report/result_json.hpp"

namespace ulpgate {
namespace {

// A machine that lost power may leave zeros in place of the last bytes.
bool is_part_of_a_result(std::string_view line) {
  constexpr std::string_view start = R"({"status":")";
  if (line.contains(R"("format":1})")) return false;
  line = line.substr(0, line.find('\0'));
  return line.starts_with(start) || start.starts_with(line);
}

}  // namespace

std::optional<Result> ResultsFile::next() {
  do {
    if (!lines_.next()) return std::nullopt;
  } while (lines_.line().find_first_not_of(" \t\r") == std::string::npos);
  Result result;
  try {
    result = result_from_json(lines_.line());
  } catch (const InputError& error) {
    is_torn_ = !lines_.is_whole() && is_part_of_a_result(lines_.line());
    if (is_torn_) return std::nullopt;
    throw InputError("{}: {}", lines_.place(), error.what());
  }
  // Several runs may have been joined into one file.
  if (owed_ <= 0 || result.run.id != latest_.id || result.run.shard != latest_.shard) {
    missing_ += std::max<int64_t>(owed_, 0);
    owed_ = result.run.id.empty() ? 0 : result.run.shard_cases;
    latest_ = result.run;
  }
  --owed_;
  return result;
}

size_t ResultsFile::missing() const {
  return missing_ + std::max<int64_t>(owed_, is_torn_ ? 1 : 0);
}

}  // namespace ulpgate
