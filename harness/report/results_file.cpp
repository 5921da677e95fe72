#include "harness/report/results_file.hpp"

#include "core/error.hpp"
#include "harness/report/result_json.hpp"

namespace ulpgate {

std::optional<Result> ResultsFile::next() {
  do {
    if (!lines_.next()) return std::nullopt;
  } while (lines_.line().find_first_not_of(" \t\r") == std::string::npos);
  try {
    return result_from_json(lines_.line());
  } catch (const InputError& error) {
    const std::string_view line = lines_.line();
    // A machine that lost power may leave zeros in place of the last bytes.
    is_torn_ = !lines_.is_whole() && starts_as_result(line.substr(0, line.find('\0'))) &&
               !line.contains(R"("format":1})");
    if (is_torn_) return std::nullopt;
    throw InputError("{}: {}", lines_.place(), error.what());
  }
}

}  // namespace ulpgate
