#include "harness/report/line_reader.hpp"

#include <array>
#include <cerrno>
#include <cstring>
#include <utility>

#include "core/error.hpp"
#include "harness/report/result_json.hpp"

namespace ulpgate {

LineReader::LineReader(std::string path) : path_(std::move(path)), file_(path_, std::ios::binary) {
  if (!file_) throw InputError("cannot read '{}': {}", path_, std::strerror(errno));
}

bool LineReader::next() {
  line_.clear();
  ++number_;
  // In pieces, so that a file with no end of line is refused before it fills the memory.
  for (std::array<char, 4096> piece; !file_.eof();
       file_.clear(file_.rdstate() & std::ios::eofbit)) {
    file_.getline(piece.data(), piece.size());
    if (file_.bad()) throw InputError("cannot read '{}': {}", path_, std::strerror(errno));
    line_.append(piece.data(), file_.gcount() - (file_.good() ? 1 : 0));
    if (line_.size() > max_foreign_line_bytes && !starts_as_result(line_)) {
      throw InputError("{}: not a result, and longer than {} MiB", place(),
                       max_foreign_line_bytes >> 20);
    }
    if (file_.good()) {
      whole_bytes_ += std::ssize(line_) + 1;
      return true;
    }
  }
  return !line_.empty();
}

}  // namespace ulpgate
