#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace ulpgate {

// A report's file, or stdout. It writes whole pieces only, so a run that is killed leaves whole
// lines, and it keeps nothing in stdio that a forked worker could write again.
class Output {
 public:
  Output() = default;
  // This and the others throw std::system_error. The file keeps its first `kept_bytes`, and is
  // locked until it is closed, so that two runs cannot write it at once.
  explicit Output(const std::string& path, int64_t kept_bytes = 0);
  ~Output();
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;

  bool is_terminal() const;
  void write(std::string_view piece);
  void flush();
  // Some file systems report a full disk only here.
  void close();

 private:
  std::string name_ = "the standard output";
  int fd_ = 1;
  std::string unwritten_;
};

// Writes to stdout at once.
void print(std::string_view text);
// The file gets all of the text or stays as it was, even on a full disk. It keeps its permissions,
// and a link to it stays a link. Throws std::system_error.
void replace_file(const std::string& path, std::string_view text);

// Makes others wait who would also read and then replace the file. It holds the folder, since a
// lock on the file would not outlast replace_file().
class UpdateLock {
 public:
  explicit UpdateLock(const std::string& path);
  ~UpdateLock();
  UpdateLock(const UpdateLock&) = delete;
  UpdateLock& operator=(const UpdateLock&) = delete;

 private:
  int folder_;
};

// A file would take the number of a closed standard stream, and get all that is printed there.
void occupy_closed_streams();

// A device or a pipe, or one of this process's streams wherever it leads. It is never emptied.
bool is_stream(const std::string& path);
// Whether another process has the file open as an Output.
bool is_being_written(const std::string& path);

}  // namespace ulpgate
