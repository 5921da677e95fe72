#include "harness/report/output.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <system_error>
#include <utility>

namespace ulpgate {
namespace {

constexpr size_t flush_bytes = 1 << 16;

[[noreturn]] void fail_to_write(const std::string& name) {
  const int error = errno;
  throw std::system_error(error, std::generic_category(), "cannot write " + name);
}

}  // namespace

Output::Output(const std::string& path, int64_t kept_bytes)
    : name_("'" + path + "'"),
      fd_(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)) {
  if (fd_ < 0) fail_to_write(name_);
  if (is_stream(path)) return;
  // A file system without locks fails in another way, and is written all the same.
  if (struct flock whole{.l_type = F_WRLCK};
      fcntl(fd_, F_SETLK, &whole) != 0 && (errno == EACCES || errno == EAGAIN)) {
    throw std::system_error(EBUSY, std::generic_category(), "another run is writing " + name_);
  }
  if (ftruncate(fd_, kept_bytes) != 0) fail_to_write(name_);
}

Output::~Output() {
  if (fd_ >= 0 && fd_ != STDOUT_FILENO) ::close(fd_);
}

bool Output::is_terminal() const { return isatty(fd_) == 1; }

void Output::write(std::string_view piece) {
  unwritten_ += piece;
  if (unwritten_.size() >= flush_bytes) flush();
}

void Output::flush() {
  const std::string text = std::exchange(unwritten_, "");
  for (size_t done = 0; done < text.size();) {
    const ssize_t count = TEMP_FAILURE_RETRY(::write(fd_, text.data() + done, text.size() - done));
    if (count < 0) fail_to_write(name_);
    done += count;
  }
}

void Output::close() {
  flush();
  if (::close(std::exchange(fd_, -1)) != 0) fail_to_write(name_);
}

void print(std::string_view text) {
  Output console;
  console.write(text);
  console.flush();
}

void replace_file(const std::string& path, std::string_view text) {
  namespace fs = std::filesystem;
  const std::string target = fs::weakly_canonical(path);
  // The draft lies in a new folder, so that it can be no one else's file.
  std::string folder = target + ".XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) fail_to_write("'" + path + "'");
  const auto remove_folder = [](const std::string* name) {
    std::error_code unreported;
    fs::remove_all(*name, unreported);
  };
  const std::unique_ptr<const std::string, decltype(remove_folder)> remover(&folder);
  const std::string draft = folder + "/draft";
  Output file(draft);
  file.write(text);
  file.close();
  if (fs::exists(target)) fs::permissions(draft, fs::status(target).permissions());
  fs::rename(draft, target);
}

UpdateLock::UpdateLock(const std::string& path)
    : folder_(open(
          std::filesystem::weakly_canonical(std::filesystem::absolute(path)).parent_path().c_str(),
          O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  // A file system without locks is written all the same.
  if (folder_ >= 0) TEMP_FAILURE_RETRY(flock(folder_, LOCK_EX));
}

UpdateLock::~UpdateLock() {
  if (folder_ >= 0) ::close(folder_);
}

void occupy_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // open() takes the lowest free number.
    if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0) fail_to_write("/dev/null");
  }
}

bool is_stream(const std::string& path) {
  struct stat file{};
  return path.starts_with("/dev/std") || path.starts_with("/dev/fd/") ||
         (stat(path.c_str(), &file) == 0 && !S_ISREG(file.st_mode));
}

bool is_being_written(const std::string& path) {
  const int fd = open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (fd < 0) return false;
  struct flock whole{.l_type = F_RDLCK};
  const bool is_locked = fcntl(fd, F_GETLK, &whole) == 0 && whole.l_type != F_UNLCK;
  ::close(fd);
  return is_locked;
}

}  // namespace ulpgate
