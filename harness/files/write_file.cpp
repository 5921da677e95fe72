#include "harness/files/write_file.hpp"

#include <cerrno>
#include <cstring>
#include <fstream>

#include "core/error.hpp"

namespace ulpgate {

void write_file(const std::filesystem::path& path,
                const std::function<void(std::ostream&)>& write_contents) {
  std::error_code unreported;  // Opening the file fails as well
  std::filesystem::create_directories(path.parent_path(), unreported);
  std::ofstream file(path, std::ios::binary);
  if (file) {
    write_contents(file);
    file.close();
  }
  if (!file) throw InputError("{}: cannot be written: {}", path.string(), std::strerror(errno));
}

}  // namespace ulpgate
