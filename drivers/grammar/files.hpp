#pragma once

#include <map>
#include <span>
#include <string>

namespace ulpgate {

constexpr size_t max_batch_bytes = size_t{64} << 20;

struct FoundFile {
  std::string path;
  std::string name;  // How a command line would name it, for a repro
};

// Looks beside each of the batch files in `includers`, the last one first, then in the working
// directory, then among ulpgate's own inputs and cases. Throws InputError.
FoundFile find_file(const std::string& name, std::span<const std::string> includers);

bool is_same_file(const std::string& a, const std::string& b);

// Reads each batch file once, so that every pass sees the same text, even of a pipe.
class BatchTexts {
 public:
  // Throws InputError, also where all the files together pass max_batch_bytes.
  const std::string& get(const std::string& path);
  const std::map<std::string, std::string>& by_path() const { return texts_; }

 private:
  std::map<std::string, std::string> texts_;
  size_t bytes_ = 0;
};

}  // namespace ulpgate
